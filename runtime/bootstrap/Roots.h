// The roots that this process serves (see Root.h), and their thread.
//
// The thread exists only while there is a root. It is stopped for the moment of
// a fork, and the child has no root. It ends if it finds itself the last thread
// of its process.

#ifndef CCC_RUNTIME_BOOTSTRAP_ROOTS_H
#define CCC_RUNTIME_BOOTSTRAP_ROOTS_H

#include "runtime/bootstrap/UniqueId.h"

#include <string_view>

namespace ccc {

/// For a new id. The root closes once a job has started, after an hour unused,
/// or when too many newer ones are unused too.
Result<Contact> openRoot(const JobKey &key, std::string_view interfaces);
/// Tells the maker of the id, if it is on this machine and is not this process,
/// that its root is not needed.
void dismissRoot(const JobKey &key);

/// Keeps the id's root open in this process while a rank joins.
class RootLease {
public:
  explicit RootLease(const JobKey &key) : key(key) {}
  RootLease(const RootLease &) = delete;
  RootLease &operator=(const RootLease &) = delete;
  ~RootLease() { end(/*hasStarted=*/false); }

  /// Opens the root if it is not open. It succeeds without doing so if another
  /// process serves a local id.
  Status take(std::string_view interfaces);
  bool isTaken() const { return taken; }
  /// Whether the root has yet to tell some rank how its attempt has ended.
  bool isRootBusy() const;
  /// If the job has started, its root closes, whoever in this process opened
  /// it.
  void end(bool hasStarted);

private:
  const JobKey &key;
  bool taken = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_ROOTS_H
