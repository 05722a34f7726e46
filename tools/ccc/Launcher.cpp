#include "tools/ccc/Launcher.h"

#include "runtime/base/Settings.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/UniqueId.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/CoreShares.h"
#include "tools/ccc/LocalNodes.h"
#include "tools/ccc/Processes.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>

// The launcher forks a supervisor, which starts the ranks and adopts their
// orphans. So everything below the supervisor belongs to the job, and is ended
// even if the launcher gets SIGKILL. All stay in the launcher's process group,
// where the terminal's input and job control reach them.

namespace ccc {
namespace {

using namespace std::chrono_literals;

/// For survivors to notice a failure and print their own error.
constexpr auto kTimeToReport = 700ms;
/// Between SIGTERM and SIGKILL.
constexpr auto kTimeToTerminate = 2s;
/// After that, a process must be stuck in the kernel or another user's.
constexpr auto kTimeToDie = 10s;

/// Blocks the signals that the launcher waits for, while it lives.
class Signals {
public:
  Signals() {
    sigemptyset(&awaited);
    for (int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM})
      sigaddset(&awaited, number);
    // Respect nohup.
    struct sigaction hangUp{};
    if (sigaction(SIGHUP, nullptr, &hangUp) == 0 &&
        hangUp.sa_handler != SIG_IGN)
      sigaddset(&awaited, SIGHUP);
    // If it were ignored, children would leave no status.
    signal(SIGCHLD, SIG_DFL);
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &original);
  }
  Signals(const Signals &) = delete;
  Signals &operator=(const Signals &) = delete;
  ~Signals() { sigprocmask(SIG_SETMASK, &original, nullptr); }

  const sigset_t &originalMask() const { return original; }

  /// Returns a signal that asks to stop, or 0 if a child changed or time ran
  /// out.
  int wait(std::chrono::nanoseconds limit = 1h) const {
    timespec time = toTimespec(limit);
    int number = sigtimedwait(&awaited, nullptr, &time);
    return number < 0 || number == SIGCHLD ? 0 : number;
  }

private:
  sigset_t awaited{}, original{};
};

class Supervisor {
public:
  explicit Supervisor(const Signals &signals) : signals(signals) {}

  int run(const LaunchOptions &options) {
    if (Status started = startRanks(options); !started)
      stop(kExitUsage, started.error().message);
    // Reap first: starting the ranks may have consumed a SIGCHLD.
    while (reap() && !running.empty() && status == kExitSuccess)
      checkSignals(1h);
    endEverything();
    return status;
  }

private:
  Status startRanks(const LaunchOptions &options) {
    Result<cccUniqueId> id = makeLocalId();
    if (!id)
      return tl::unexpected(id.error());
    std::vector<Cpus> shares =
        shareCores(findPhysicalCores(), options.ranks, options.binding);
    for (uint32_t rank = 0; rank < options.ranks && !stopping; ++rank) {
      ProcessSpec spec{options.command,
                       toEnvironment({rank, options.ranks, *id}), shares[rank],
                       rank == 0, signals.originalMask()};
      if (options.nodes > 0)
        spec.environment.push_back(
            "CCC_NODE=" + nameLocalNode(rank, options.ranks, options.nodes));
      Result<pid_t> pid = startProcess(std::move(spec));
      if (!pid)
        return tl::unexpected(pid.error());
      running[*pid] = rank;
      checkSignals(0s);
    }
    return {};
  }

  void stop(ExitStatus outcome, const std::string &reason) {
    if (status == kExitSuccess)
      status = reportError(outcome, reason);
    stopping = true;
  }

  void checkSignals(std::chrono::nanoseconds limit) {
    if (int number = signals.wait(limit))
      stop(kExitFailure, concat("ending all ranks on signal ", number, " (",
                                strsignal(number), ')'));
  }

  /// Returns whether any child is left.
  bool reap() {
    for (;;) {
      int ending = 0;
      pid_t pid = waitpid(-1, &ending, WNOHANG);
      if (pid <= 0)
        return pid == 0;
      auto rank = running.extract(pid);
      // After the first failure an exit status is an echo, but a crash is news.
      bool news = status == kExitSuccess ? ending != 0 : WIFSIGNALED(ending);
      if (rank && news && !stopping)
        status =
            reportError(kExitFailure, concat("rank ", rank.mapped(), " (pid ",
                                             pid, ") ", describeEnd(ending)));
    }
  }

  void signalAll(int number) const {
    // Parents first, or a script would go on to its next command.
    for (const auto &rank : running)
      kill(rank.first, number);
    for (pid_t pid : findDescendants())
      if (!running.contains(pid))
        kill(pid, number);
  }

  template <typename Action>
  void whileChildrenLast(std::chrono::nanoseconds limit, Action action) {
    Clock::time_point deadline = Clock::now() + limit;
    while (reap() && Clock::now() < deadline && action())
      checkSignals(20ms);
  }

  void endEverything() {
    whileChildrenLast(kTimeToReport, [this] { return !stopping; });
    stopping = true;
    if (!reap())
      return;
    signalAll(SIGTERM);
    signalAll(SIGCONT);
    whileChildrenLast(kTimeToTerminate, [] { return true; });
    // Repeated, since a process may fork just before it is killed.
    whileChildrenLast(kTimeToDie, [this] {
      signalAll(SIGKILL);
      return true;
    });
    if (reap())
      status = reportError(kExitFailure, "some processes could not be ended");
  }

  const Signals &signals;
  /// The rank of each process.
  std::map<pid_t, uint32_t> running;
  int status = kExitSuccess;
  /// Whether ranks that end from now on do so because they were told to.
  bool stopping = false;
};

[[noreturn]] void supervise(const LaunchOptions &options,
                            const Signals &signals, pid_t launcher) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  _exit(getppid() == launcher ? Supervisor(signals).run(options)
                              : kExitFailure);
}

} // namespace

int launch(const LaunchOptions &options) {
  if (options.command.empty())
    return reportError(kExitUsage, "there is no program to run");
  if (options.nodes > options.ranks)
    return reportError(kExitUsage,
                       concat("--nodes ", options.nodes, " is too many for ",
                              counted(options.ranks, "rank")));
  if (options.nodes > 1)
    stayOnLoopback();
  std::fflush(nullptr);
  Signals signals;
  pid_t launcher = getpid();
  pid_t supervisor = fork();
  if (supervisor < 0)
    return reportError(
        kExitUsage, concat("cannot create a process: ", describeErrno(errno)));
  if (supervisor == 0)
    supervise(options, signals, launcher);

  int ending = 0;
  while (waitpid(supervisor, &ending, WNOHANG) == 0)
    if (int number = signals.wait())
      kill(supervisor, number);
  if (WIFEXITED(ending))
    return WEXITSTATUS(ending);
  return reportError(kExitFailure,
                     concat("the ranks' supervisor ", describeEnd(ending)));
}

} // namespace ccc
