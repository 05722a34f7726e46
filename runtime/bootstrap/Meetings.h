// One rank's side of Job::meet. The higher rank dials when it asks, and the
// lower keeps the socket until it asks too. Its mesh locks and drives it.

#ifndef CCC_RUNTIME_BOOTSTRAP_MEETINGS_H
#define CCC_RUNTIME_BOOTSTRAP_MEETINGS_H

#include "runtime/socket/Dialer.h"

#include <map>
#include <optional>

namespace ccc {

class Meetings {
public:
  /// The peer, and the key.
  using Name = std::pair<uint32_t, uint64_t>;

  /// Whether it has been dialled, or has arrived, and is still to be taken.
  bool has(Name name) const { return meetings.contains(name); }
  bool isDialling(Name name) const {
    return has(name) && !meetings.at(name).outcome;
  }
  /// `item` is that of the dialer's token.
  void dial(Name name, uint32_t item, Dialer dialer);
  void arrive(Name name, Socket socket);
  /// An error lists the attempts. It is held back for a while, in which news
  /// may come that explains it better.
  Result<std::optional<Socket>> take(Name name);

  /// Both return whether a dial has ended.
  bool serve(uint32_t item);
  bool tick();

private:
  struct Meeting {
    std::optional<Result<Socket>> outcome;
    Clock::time_point reportAt;
  };
  struct Call {
    Name name;
    Dialer dialer;
  };

  std::map<Name, Meeting> meetings;
  std::map<uint32_t, Call> calls;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_MEETINGS_H
