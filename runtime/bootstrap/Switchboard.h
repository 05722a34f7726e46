// What the meshes of one process share: a lock, and the epoll set on which the
// service thread waits for them. It holds no descriptor while it has no mesh.
//
// A forked child closes its copies of their sockets, which would otherwise hide
// its parent's death.

#ifndef CCC_RUNTIME_BOOTSTRAP_SWITCHBOARD_H
#define CCC_RUNTIME_BOOTSTRAP_SWITCHBOARD_H

#include "runtime/bootstrap/Poller.h"

#include <map>
#include <memory>
#include <mutex>

namespace ccc {

class Mesh;

class Switchboard {
public:
  static Switchboard &ofThisProcess();
  /// Use `ofThisProcess`.
  Switchboard();

  /// Guards this, and every mesh. The next three need it to be held.
  std::mutex mutex;
  /// Returns the owner of the mesh's tokens.
  Result<uint32_t> add(Mesh &mesh);
  void remove(uint32_t owner);
  Watch watch(Token token) const { return poller->watch(token); }

  // For the service thread.
  bool isIdle();
  /// Waits once for the sockets, and serves them.
  void serve(Clock::time_point deadline);
  void tick();
  /// Ends the wait in `serve`.
  void wake();

  /// Tells the peers of every mesh that this process is in exit().
  void announceExit();

private:
  static void guardAgainstForks();

  std::shared_ptr<Poller> poller;
  std::map<uint32_t, Mesh *> meshes;
  uint32_t lastOwner = 0;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_SWITCHBOARD_H
