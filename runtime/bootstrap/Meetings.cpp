#include "runtime/bootstrap/Meetings.h"

#include <vector>

namespace ccc {

/// Longer than it takes to hear that a rank has left or died.
static constexpr std::chrono::milliseconds kTimeForNews{800};

void Meetings::dial(Name name, uint32_t item, Dialer dialer) {
  meetings[name] = {};
  calls.emplace(item, Call{name, std::move(dialer)});
  serve(item);
}

void Meetings::arrive(Name name, Socket socket) {
  meetings[name] = {std::move(socket)};
}

Result<std::optional<Socket>> Meetings::take(Name name) {
  auto found = meetings.find(name);
  if (found == meetings.end())
    return std::nullopt;
  auto &[outcome, reportAt] = found->second;
  if (!outcome || (!*outcome && Clock::now() < reportAt))
    return std::nullopt;
  if (!*outcome)
    return tl::unexpected(outcome->error());
  Socket socket = std::move(**outcome);
  meetings.erase(found);
  return socket;
}

bool Meetings::serve(uint32_t item) {
  auto call = calls.find(item);
  if (call == calls.end())
    return false;
  Result<std::optional<Socket>> socket = call->second.dialer.advance();
  if (socket && !*socket)
    return false;
  Name name = call->second.name;
  calls.erase(call);
  if (socket)
    arrive(name, std::move(**socket));
  else
    meetings[name] = {tl::unexpected(socket.error()),
                      Clock::now() + kTimeForNews};
  return true;
}

bool Meetings::tick() {
  std::vector<uint32_t> due;
  for (const auto &[item, call] : calls)
    if (call.dialer.deadline() <= Clock::now())
      due.push_back(item);
  bool anyEnded = false;
  for (uint32_t item : due)
    anyEnded |= serve(item);
  return anyEnded;
}

} // namespace ccc
