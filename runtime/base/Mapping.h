// The owner of a memory mapping.

#ifndef CCC_RUNTIME_BASE_MAPPING_H
#define CCC_RUNTIME_BASE_MAPPING_H

#include "runtime/base/Error.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace ccc {

size_t pageBytes();
uint64_t roundUpToPages(uint64_t bytes);

class Mapping {
public:
  enum class Faults : uint8_t {
    OnFirstTouch,
    Now,
    /// On huge pages, where the kernel can.
    NowAndHuge
  };

  /// Maps part of a file, shared and writable. `offset` is a multiple of the
  /// page size. The mapping outlives the descriptor.
  static Result<Mapping> ofFile(int descriptor, uint64_t offset, size_t bytes,
                                Faults faults);
  /// Zeroed memory of this process's own.
  static Result<Mapping> anonymous(size_t bytes);

  Mapping() = default;
  Mapping(Mapping &&other) noexcept : memory(std::exchange(other.memory, {})) {}
  Mapping &operator=(Mapping &&other) noexcept {
    Mapping taken(std::move(other));
    std::swap(memory, taken.memory);
    return *this;
  }
  ~Mapping();

  std::span<std::byte> bytes() const { return memory; }

private:
  explicit Mapping(std::span<std::byte> memory) : memory(memory) {}

  std::span<std::byte> memory;
};

} // namespace ccc

#endif // CCC_RUNTIME_BASE_MAPPING_H
