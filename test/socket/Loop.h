// Drives dialers and acceptors as a service thread does: only when a token
// comes up or a deadline passes. So a missed wake-up fails the test.

#ifndef CCC_TEST_SOCKET_LOOP_H
#define CCC_TEST_SOCKET_LOOP_H

#include "runtime/socket/Acceptor.h"
#include "runtime/socket/Dialer.h"

#include <gmock/gmock.h>

#include <sys/epoll.h>

#include <deque>
#include <stdexcept>

namespace ccc::test {

inline constexpr std::string_view kSecret = "open sesame, please";

template <typename T>
T must(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  return std::move(*result);
}

inline DialRequest requestFor(Contact contact, uint32_t from = 1) {
  return {std::move(contact),
          {.job = "job", .from = from, .to = 7, .purpose = 2, .key = ~0ULL},
          std::string(kSecret),
          Clock::now() + std::chrono::minutes(1)};
}

struct Call {
  Interfaces own;
  std::optional<Dialer> dialer;
  std::optional<Socket> socket;
  std::string error;
};

struct Server {
  const Contact &contact() const { return acceptor.contact(); }

  Acceptor acceptor;
  std::vector<Admitted> admitted;
  std::string error;
};

class Loop {
public:
  /// It serves rank 7 of one job.
  Server &listen(Interfaces own, uint16_t port = 0, std::string job = "job") {
    Server &server = servers.emplace_back(
        Server{must(Acceptor::open(std::move(own), port))});
    auto advance = [&server, job = std::move(job)] {
      auto admitted = server.acceptor.advance([&](const Hello &hello) {
        return hello.job == job && hello.to == 7
                   ? std::optional<std::string>(kSecret)
                   : std::nullopt;
      });
      if (admitted)
        std::ranges::move(*admitted, std::back_inserter(server.admitted));
      else
        server.error = admitted.error().message;
    };
    EXPECT_TRUE(server.acceptor.watch(
        add(advance, [&server] { return server.acceptor.deadline(); })));
    return server;
  }

  Call &dial(DialRequest request, Interfaces own) {
    Call &call = calls.emplace_back(Call{std::move(own)});
    auto advance = [&call] {
      auto socket = call.dialer->advance();
      if (socket)
        call.socket = std::move(*socket);
      else
        call.error = socket.error().message;
      if (!socket || call.socket)
        call.dialer.reset();
    };
    auto deadline = [&call] {
      return call.dialer ? call.dialer->deadline() : Clock::time_point::max();
    };
    call.dialer.emplace(std::move(request), call.own, add(advance, deadline));
    return call;
  }

  Call &finish(Call &call) {
    runUntil([&] { return !call.dialer; });
    return call;
  }

  Watch
  add(std::function<void()> advance,
      std::function<Clock::time_point()> deadline = Clock::time_point::max) {
    tasks.push_back({std::move(advance), std::move(deadline)});
    return {epoll.get(), tasks.size() - 1};
  }

  void runUntil(const std::function<bool()> &isDone) {
    auto limit = Clock::now() + std::chrono::minutes(2);
    while (!isDone()) {
      if (Clock::now() > limit)
        throw std::runtime_error("what the test waits for does not happen");
      turn();
    }
  }

private:
  struct Task {
    std::function<void()> advance;
    std::function<Clock::time_point()> deadline;
    bool isReady = false;
  };

  void turn() {
    std::array<epoll_event, 1024> events{};
    int count = epoll_wait(epoll.get(), events.data(), events.size(), 2);
    for (const epoll_event &event : std::span(events).first(std::max(count, 0)))
      tasks[event.data.u64].isReady = true;
    for (Task &task : tasks)
      if (std::exchange(task.isReady, false) || task.deadline() <= Clock::now())
        task.advance();
  }

  FileDescriptor epoll{epoll_create1(EPOLL_CLOEXEC)};
  std::deque<Task> tasks;
  std::deque<Server> servers;
  std::deque<Call> calls;
};

} // namespace ccc::test

#endif // CCC_TEST_SOCKET_LOOP_H
