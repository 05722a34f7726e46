#include "runtime/launch/Wire.h"

#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/socket/Stream.h"

#include <algorithm>
#include <thread>

namespace ccc {

Status Wire::await(short events) const {
  pollfd event{descriptor, events, 0};
  while (event.revents == 0) {
    if (Clock::now() >= deadline)
      return makeError(cccTimeout, "no answer came within CCC_TIMEOUT");
    waitForEvents({&event, 1}, deadline);
  }
  return {};
}

Status Wire::send(std::string_view bytes) const {
  for (auto rest = std::as_bytes(std::span(bytes)); !rest.empty();) {
    Result<size_t> sent =
        await(POLLOUT).and_then([&] { return sendSome(descriptor, rest); });
    if (!sent)
      return tl::unexpected(sent.error());
    rest = rest.subspan(*sent);
  }
  return {};
}

Result<std::string> Wire::receive(size_t bytes) const {
  std::string text(bytes, '\0');
  for (auto rest = std::as_writable_bytes(std::span(text)); !rest.empty();) {
    Result<size_t> got =
        await(POLLIN).and_then([&] { return receiveSome(descriptor, rest); });
    if (!got)
      return tl::unexpected(got.error());
    rest = rest.subspan(*got);
  }
  return text;
}

Result<std::string> Wire::receiveLine() const {
  constexpr size_t kLongest = 4096;
  for (std::string line; line.size() < kLongest;) {
    Result<std::string> next = receive(1);
    if (!next)
      return next;
    if (*next == "\n")
      return line;
    line += *next;
  }
  return makeError(cccRemoteError, "an answer is over ", kLongest, " bytes");
}

bool Retry::pause() {
  constexpr std::chrono::milliseconds kLongest{200};
  std::this_thread::sleep_until(std::min(Clock::now() + next, deadline));
  next = std::min(2 * next, kLongest);
  return Clock::now() < deadline;
}

} // namespace ccc
