// Copies between the host and a device that wait for no kernel. They go through
// pinned memory, since a copy from pageable memory may synchronise. Any thread
// may call; they take turns.

#ifndef CCC_RUNTIME_DEVICE_STAGING_H
#define CCC_RUNTIME_DEVICE_STAGING_H

#include "runtime/device/Caller.h"
#include "runtime/device/Device.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>

namespace ccc::device {

template <typename Context>
class Staging {
public:
  using Api = typename Context::Api;

  explicit Staging(const Caller<Context> &driver)
      : driver(driver), api(driver.api) {}
  Staging(const Staging &) = delete;
  Staging &operator=(const Staging &) = delete;
  ~Staging() {
    if (stream)
      driver.release(api.streamDestroy, stream);
    if (buffer)
      driver.release(api.hostFree, buffer);
  }

  /// May wait for the device.
  Status start() {
    // Streams of one priority share a few hardware queues, where a copy could
    // land behind a spinning kernel. Both drivers clamp this to their highest.
    constexpr int kPriority = -100;
    return driver
        .callAside(api.streamCreateWithPriority, &stream,
                   Api::kStreamNonBlocking, kPriority)
        .and_then([&] {
          return driver.callAside(api.hostAlloc, &buffer, kBufferBytes,
                                  Api::kHostAllocPortable);
        });
  }

  Status upload(Address to, std::span<const std::byte> from) {
    return inPieces(from.size(), [&](size_t offset, size_t bytes) {
      std::memcpy(buffer, &from[offset], bytes);
      return copy(to + offset, std::bit_cast<Address>(buffer), bytes);
    });
  }

  Status download(std::span<std::byte> to, Address from) {
    return inPieces(to.size(), [&](size_t offset, size_t bytes) {
      return copy(std::bit_cast<Address>(buffer), from + offset, bytes)
          .map([&] { std::memcpy(&to[offset], buffer, bytes); });
    });
  }

  Status zero(Address address, size_t bytes) {
    return driver.aside([&] {
      return driver
          .call(api.memsetAsync, std::bit_cast<typename Api::Pointer>(address),
                uint8_t{0}, bytes, stream)
          .and_then([&] { return finish(); });
    });
  }

private:
  static constexpr size_t kBufferBytes = 1 << 20;

  template <typename Move>
  Status inPieces(size_t bytes, Move move) {
    for (size_t offset = 0; offset < bytes; offset += kBufferBytes) {
      std::lock_guard lock(mutex);
      Status moved = driver.aside(
          [&] { return move(offset, std::min(kBufferBytes, bytes - offset)); });
      if (!moved)
        return moved;
    }
    return {};
  }

  Status copy(Address to, Address from, size_t bytes) {
    return api.copyAsync(driver.name, to, from, bytes, stream).and_then([&] {
      return finish();
    });
  }

  Status finish() { return driver.call(api.streamSynchronize, stream); }

  const Caller<Context> &driver;
  const Api &api;
  typename Api::Stream stream{};
  /// Guards the contents of `buffer`.
  std::mutex mutex;
  void *buffer = nullptr;
};

} // namespace ccc::device

#endif // CCC_RUNTIME_DEVICE_STAGING_H
