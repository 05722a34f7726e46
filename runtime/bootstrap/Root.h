// One id's root: its TCP listener, its door and its registrar. Roots.h says who
// drives it.

#ifndef CCC_RUNTIME_BOOTSTRAP_ROOT_H
#define CCC_RUNTIME_BOOTSTRAP_ROOT_H

#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/bootstrap/Poller.h"
#include "runtime/bootstrap/Registrar.h"
#include "runtime/bootstrap/UniqueId.h"
#include "runtime/socket/Acceptor.h"

namespace ccc {

/// The abstract socket of an id's root. That of a local id tells nodes the
/// root's contact. A knock on a maker's says that the job needs no root.
std::string doorOf(const JobKey &key);
/// What the ranks and the root of a job with this key may use.
Result<Interfaces> interfacesFor(const JobKey &key, std::string_view filter);

class Root {
public:
  /// Null if another process is the root of this local id. `poller` must
  /// outlive the result.
  static Result<std::unique_ptr<Root>> open(const JobKey &key,
                                            std::string_view interfaces,
                                            const Poller &poller,
                                            uint32_t owner);
  ~Root();

  const Contact &contact() const { return acceptor.contact(); }
  const std::string &name() const { return key.name; }
  void serve(uint32_t item);
  void tick();

  bool isBusy() const { return !registrar.isIdle(); }
  bool isInUse() const { return leases != 0 || isBusy(); }
  /// Whether it should be closed.
  bool isDone() const;

  /// The ranks of this process that are joining and need it.
  uint32_t leases = 0;
  /// Whether it closes as soon as it is not in use.
  bool isSpent = false;

private:
  Root(JobKey key, Acceptor acceptor, const Poller &poller, uint32_t owner);
  void acceptNodes();
  void answerDoor();

  JobKey key;
  Acceptor acceptor;
  std::optional<Listener> door;
  const Poller &poller;
  uint32_t owner;
  uint32_t lastItem;
  pid_t process;
  Clock::time_point opened = Clock::now();
  Registrar registrar;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_ROOT_H
