// The process's one service thread. It holds the lifeline of every rank in the
// process and, ten times a second, checks those of their peers, runs their
// watches and serves the clinic. In between it serves the switchboard, or
// sleeps, with all signals blocked. It exists only while it has a rank to
// watch.

#ifndef CCC_RUNTIME_BOOTSTRAP_WATCHDOG_H
#define CCC_RUNTIME_BOOTSTRAP_WATCHDOG_H

#include "runtime/base/Error.h"

namespace ccc {

class Member;

Status startWatching(Member &member);
/// Call it after adding a mesh to the switchboard.
void wakeWatchdog();
/// Afterwards the thread no longer touches `member`.
void stopWatching(Member &member);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_WATCHDOG_H
