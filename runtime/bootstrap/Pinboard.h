// Each rank's latest post, in shared memory or, between nodes, on the mesh.
// Unlike an Exchange it has no rounds, so a reader may meet a writer, and it
// works in a job that is broken.

#ifndef CCC_RUNTIME_BOOTSTRAP_PINBOARD_H
#define CCC_RUNTIME_BOOTSTRAP_PINBOARD_H

#include "runtime/base/Error.h"

#include <atomic>
#include <cstdint>
#include <string>

namespace ccc {

class Member;
class Mesh;

enum class PinboardName : uint8_t { Subsets, Shrinks, Checkups, Count };

class Pinboard {
public:
  /// Once the job has started. All ranks pass the same `longestPost`.
  static Result<Pinboard> open(const Member &member, PinboardName name,
                               size_t longestPost);

  /// Versions grow, from 1. One thread at a time may post for a rank.
  void post(uint64_t version, std::string bytes) const;
  /// Returns the version: 0 if there is no post, or one is being written.
  uint64_t read(uint32_t author, std::string &bytes) const;

private:
  using Word = std::atomic<uint64_t>;

  Pinboard(const Member &member, PinboardName name, size_t longestPost);
  Word *slotOf(uint32_t author) const { return shared + author * slotWords; }

  Mesh *mesh;
  uint32_t rank;
  uint64_t topic;
  /// A slot has the version, the length and the bytes.
  size_t slotWords;
  /// Null if there is a mesh.
  Word *shared = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_PINBOARD_H
