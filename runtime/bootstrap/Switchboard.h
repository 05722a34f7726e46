// What the meshes of one process share: a lock, and the epoll set on which the
// service thread waits for them. It holds no descriptor while it has no mesh.
//
// A forked child closes its copies of their sockets, and of those that they
// have handed out, which would otherwise hide its parent's end.

#ifndef CCC_RUNTIME_BOOTSTRAP_SWITCHBOARD_H
#define CCC_RUNTIME_BOOTSTRAP_SWITCHBOARD_H

#include "runtime/bootstrap/Poller.h"

#include <sys/types.h>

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

  /// Guards this, and every mesh. The next five need it to be held.
  std::mutex mutex;
  /// Returns the owner of the mesh's tokens.
  Result<uint32_t> add(Mesh &mesh);
  void remove(uint32_t owner);
  Watch watch(Token token) const { return poller->watch(token); }
  void noteInquiry() { hasInquiry = true; }
  /// For as long as it is open.
  void withholdFromChildren(int socket);

  // For the service thread.
  bool isIdle();
  /// Waits once for the sockets, and serves them. Returns whether some mesh
  /// has had an inquiry since the last time.
  bool serve(Clock::time_point deadline);
  void tick();
  /// Ends the wait in `serve`.
  void wake();

  /// Tells the peers of every mesh that this process is in exit().
  void announceExit();

private:
  static void guardAgainstForks();
  void disconnectWithheld() const;

  std::shared_ptr<Poller> poller;
  std::map<uint32_t, Mesh *> meshes;
  uint32_t lastOwner = 0;
  bool hasInquiry = false;
  /// The inode of each descriptor, which tells whether it is still that socket.
  std::map<int, ino_t> withheld;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_SWITCHBOARD_H
