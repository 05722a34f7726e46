#include "tools/ccc/synth/Apart.h"

#include "runtime/base/FileDescriptor.h"
#include "tools/ccc/Processes.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>

namespace ccc::synth {
namespace {

/// Nothing if the time ran out first.
std::optional<std::string> readReply(const FileDescriptor &pipe, double seconds,
                                     Progress &progress) {
  constexpr int kMillisecondsToWait = 50;
  std::string reply;
  std::array<char, 4096> buffer{};
  for (double end = progress.seconds() + seconds;
       !progress.isOver() && progress.seconds() < end;) {
    pollfd wanted{pipe.get(), POLLIN};
    if (poll(&wanted, 1, kMillisecondsToWait) <= 0)
      continue;
    ssize_t got = read(pipe.get(), buffer.data(), buffer.size());
    if (got <= 0)
      return reply;
    reply.append(buffer.data(), got);
  }
  return std::nullopt;
}

[[noreturn]] void replyAndExit(const FileDescriptor &pipe,
                               std::string_view reply) {
  for (ssize_t sent = 0; !reply.empty(); reply.remove_prefix(sent))
    if (sent = write(pipe.get(), reply.data(), reply.size()); sent < 0)
      _exit(1);
  _exit(0);
}

} // namespace

Result<std::optional<std::string>>
runApart(std::string_view name, const std::function<std::string()> &work,
         double seconds, Progress &progress) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) < 0)
    return makeSystemError("cannot start ", name);
  FileDescriptor reading(ends[0]), writing(ends[1]);
  pid_t parent = getpid(), child = fork();
  if (child < 0)
    return makeSystemError("cannot start ", name);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Ctrl-C is for the parent.
    SignalBlock blocked;
    replyAndExit(writing, getppid() == parent ? work() : "");
  }
  writing.reset();
  std::optional<std::string> reply = readReply(reading, seconds, progress);
  if (!reply)
    kill(child, SIGKILL);
  int status = 0;
  retryInterrupted([&] { return waitpid(child, &status, 0); });
  if (reply && status != 0)
    return makeError(cccSystemError, name, ' ', describeEnd(status));
  return reply;
}

} // namespace ccc::synth
