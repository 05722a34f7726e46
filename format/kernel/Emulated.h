// How the emulator runs a kernel that was compiled for the host. The code
// object is an ELF shared object. Each kernel is an EmulatedKernel, called once
// for each GPU thread, beside a uint32_t that holds the size of its parameter.

#ifndef CCC_FORMAT_KERNEL_EMULATED_H
#define CCC_FORMAT_KERNEL_EMULATED_H

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ccc::kernel {

/// Appended to a kernel's symbol.
inline constexpr std::string_view kParameterBytesSuffix = "_parameter_bytes";
inline constexpr uint32_t kSharedBytes = 48 << 10;

/// As on a GPU, a thread that has returned is not waited for.
struct EmulatedThread {
  uint32_t thread = 0;
  uint32_t threads = 0;
  uint32_t block = 0;
  /// 32 or 64.
  uint32_t warpSize = 0;
  /// The block's kSharedBytes, aligned to 16 and not initialised.
  std::byte *shared = nullptr;
  /// Both wait for the others, of the block or of the warp, and order memory
  /// among them.
  void (*syncBlock)(EmulatedThread *) = nullptr;
  void (*syncWarp)(EmulatedThread *) = nullptr;
  /// Waits for the warp, and returns 1 if any passed 1. It orders no memory.
  uint32_t (*any)(EmulatedThread *, uint32_t) = nullptr;
  /// A whole warp calls it in each round of a spin that found nothing to do.
  void (*pause)(EmulatedThread *) = nullptr;
  /// Nanoseconds.
  uint64_t (*clock)(EmulatedThread *) = nullptr;
};

using EmulatedKernel = void (*)(const void *parameter, EmulatedThread *);

} // namespace ccc::kernel

#endif // CCC_FORMAT_KERNEL_EMULATED_H
