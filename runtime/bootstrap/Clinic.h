// Where `ccc doctor PID` asks a process about its jobs: an abstract socket that
// answers the process's own user and root. The service thread drives it, and
// never waits for a doctor.

#ifndef CCC_RUNTIME_BOOTSTRAP_CLINIC_H
#define CCC_RUNTIME_BOOTSTRAP_CLINIC_H

#include "runtime/bootstrap/LocalSocket.h"

#include <optional>
#include <span>
#include <vector>

namespace ccc {

class Member;

class Clinic {
public:
  /// A job runs as well without it, so a failure is no error.
  void open();
  void close();
  /// Takes in a doctor and calls a checkup, or answers it once that is over.
  void tick(std::span<Member *const> members);

private:
  void admit(std::span<Member *const> members);

  std::optional<Listener> listener;
  /// A child that has just been forked may still hold the name.
  bool isNameTaken = false;
  std::vector<Connection> doctors;
  Clock::time_point deadline;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_CLINIC_H
