// The proxy's end of a kernel's link, as format/kernel/Wire.h describes it: the
// headers and the credit, both in pinned host memory. Once it is made, only the
// proxy thread changes it.
//
// Links of different plans share the memory of their payloads. So a kernel gets
// no room for a message, not even its first, until the proxy expects it.

#ifndef CCC_RUNTIME_GPU_PROXY_RING_H
#define CCC_RUNTIME_GPU_PROXY_RING_H

#include "format/kernel/Wire.h"
#include "runtime/transport/Message.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ccc::proxy {

class Ring {
public:
  /// The credit lies after the headers.
  static constexpr uint64_t creditOffset(uint32_t slots) {
    return uint64_t{slots} * kernel::kHeaderBytes;
  }
  static constexpr uint64_t bytesFor(uint32_t slots) {
    return creditOffset(slots) + kernel::kHeaderBytes;
  }

  /// `memory` is zero. `direction` is the kernel's.
  Ring(std::byte *memory, uint32_t slots, uint64_t flagOffset,
       Direction direction)
      : words(reinterpret_cast<uint64_t *>(memory)), slots(slots),
        flagOffset(flagOffset), kernelSends(direction == Direction::Send) {
    giveCredit();
  }

  uint32_t slotOf(uint64_t number) const { return number & (slots - 1); }
  /// So many more messages will come. Returns the number of the first.
  uint64_t expect(uint64_t messages) {
    expected += messages;
    giveCredit();
    return expected - messages;
  }
  /// The oldest message needs nothing more from the proxy.
  void retire() {
    ++retired;
    giveCredit();
  }

  /// Whether no expected message needs its slot any more.
  bool isDrained() const {
    return retired == expected && (kernelSends || consumed() == expected);
  }

  // For a kernel that sends.

  /// Whether it has written this message, which is not retired.
  bool holds(uint64_t number) const {
    // Acquire: pairs with the kernel's release, after the payload and the other
    // words.
    return word(number, 0).load(std::memory_order_acquire) >> 32 ==
           flagOf(number);
  }
  /// Of a message that it `holds`.
  MessageHeader read(uint64_t number) const {
    auto content = [&](uint32_t index) {
      // Relaxed: `holds` has acquired it.
      return static_cast<uint32_t>(
          word(number, index).load(std::memory_order_relaxed));
    };
    return {{content(0), content(1)}, content(2) | uint64_t{content(3)} << 32};
  }

  // For a kernel that receives.

  bool hasRoomFor(uint64_t number) const { return consumed() + slots > number; }
  void publish(uint64_t number, const MessageHeader &header) {
    uint64_t flag = uint64_t{flagOf(number)} << 32;
    // Relaxed: each word has its own flag.
    word(number, 1).store(flag | header.stamp.arguments,
                          std::memory_order_relaxed);
    word(number, 2).store(flag | static_cast<uint32_t>(header.blockBytes),
                          std::memory_order_relaxed);
    word(number, 3).store(flag | header.blockBytes >> 32,
                          std::memory_order_relaxed);
    // Release: pairs with the kernel's acquire, before it reads the payload.
    word(number, 0).store(flag | header.stamp.call, std::memory_order_release);
  }

private:
  static constexpr uint32_t kHeaderWords =
      kernel::kHeaderBytes / sizeof(uint64_t);

  uint32_t flagOf(uint64_t number) const {
    return static_cast<uint32_t>(number + flagOffset) | 1U << 31;
  }
  std::atomic_ref<uint64_t> word(uint64_t number, uint32_t index) const {
    return std::atomic_ref(words[slotOf(number) * kHeaderWords + index]);
  }
  std::atomic_ref<uint64_t> credit() const {
    return std::atomic_ref(words[size_t{slots} * kHeaderWords]);
  }
  uint64_t consumed() const {
    // Acquire: pairs with the kernel's release, after it has read the payload.
    return credit().load(std::memory_order_acquire);
  }
  /// The kernel adds `slots` to it, so it may wrap below zero.
  void giveCredit() {
    // Release: pairs with the kernel's acquire, before it writes a payload.
    if (kernelSends)
      credit().store(std::min(retired + slots, expected) - slots,
                     std::memory_order_release);
  }

  uint64_t *words;
  uint32_t slots;
  uint64_t flagOffset;
  bool kernelSends;
  uint64_t expected = 0;
  uint64_t retired = 0;
};

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_RING_H
