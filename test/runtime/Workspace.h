// What the tests need of a GPU for one rank: memory for its buffers and a
// stream for its calls. A test on the host has none. Failures are thrown.

#ifndef CCC_TEST_RUNTIME_WORKSPACE_H
#define CCC_TEST_RUNTIME_WORKSPACE_H

#include "runtime/include/ccc.h"

#include <cstddef>
#include <memory>
#include <span>

namespace ccc::test {

class Workspace {
public:
  virtual ~Workspace() = default;

  virtual cccStream_t stream() const = 0;
  /// Aligned to 256 bytes. It waits for no kernel, and nor does freeing it.
  virtual std::shared_ptr<std::byte> allocate(size_t bytes) = 0;
  /// Done on return, whatever the stream is doing.
  virtual void upload(std::byte *to, std::span<const std::byte> from) = 0;
  /// Waits for the stream first.
  virtual void download(std::span<std::byte> to, const std::byte *from) = 0;
  virtual void synchronize() = 0;
};

inline cccStream_t streamOf(const Workspace *workspace) {
  return workspace ? workspace->stream() : nullptr;
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_WORKSPACE_H
