#include "runtime/bootstrap/Poller.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <bit>

namespace ccc {

Result<std::shared_ptr<Poller>> Poller::open() {
  auto poller = std::make_shared<Poller>();
  poller->epoll.reset(epoll_create1(EPOLL_CLOEXEC));
  if (poller->epoll)
    poller->bell.reset(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!poller->bell)
    return makeSystemError("cannot create an epoll set");
  return poller->add(poller->bell.get(), {}).map([&] { return poller; });
}

Watch Poller::watch(Token token) const {
  return {epoll.get(), std::bit_cast<uint64_t>(token)};
}

Status Poller::add(int descriptor, Token token) const {
  epoll_event event{EPOLLIN, {.u64 = watch(token).token}};
  if (epoll_ctl(epoll.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
    return makeSystemError("cannot watch a descriptor");
  return {};
}

void Poller::remove(int descriptor) const {
  epoll_ctl(epoll.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

std::vector<Token> Poller::collect(int milliseconds) const {
  std::array<epoll_event, 1024> events;
  int count =
      epoll_wait(epoll.get(), events.data(), events.size(), milliseconds);
  std::vector<Token> tokens(std::max(count, 0));
  for (size_t i = 0; i < tokens.size(); ++i)
    tokens[i] = std::bit_cast<Token>(uint64_t{events[i].data.u64});
  return tokens;
}

static bool isBell(Token token) { return token.owner == 0; }

std::vector<Token> Poller::wait(Clock::time_point deadline) const {
  auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  std::vector<Token> tokens =
      collect(static_cast<int>(std::clamp<int64_t>(left.count(), 0, 60'000)));
  eventfd_t rings = 0;
  if (std::erase_if(tokens, isBell) != 0)
    eventfd_read(bell.get(), &rings);
  return tokens;
}

std::vector<Token> Poller::peek() const {
  std::vector<Token> tokens = collect(0);
  std::erase_if(tokens, isBell);
  return tokens;
}

void Poller::wake() const { eventfd_write(bell.get(), 1); }

} // namespace ccc
