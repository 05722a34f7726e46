#include "tools/ccc/Processes.h"

#include "runtime/base/FileDescriptor.h"
#include "runtime/base/System.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>

namespace ccc {

/// Runs in the child, and returns only to say what went wrong.
static Status becomeProgram(ProcessSpec &spec, pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
    return makeSystemError("cannot tie a rank to the launcher");
  if (!spec.cpus.empty() && !bindTo(spec.cpus))
    return makeSystemError("cannot bind a rank to core ", spec.cpus[0],
                           " (try --bind none)");
  if (!spec.keepStdin) {
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
      return makeSystemError("cannot open /dev/null");
  }
  for (std::string &entry : spec.environment)
    putenv(entry.data());
  std::vector<char *> arguments;
  arguments.reserve(spec.command.size() + 1);
  for (std::string &argument : spec.command)
    arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  sigprocmask(SIG_SETMASK, &spec.signalMask, nullptr);
  execvp(arguments[0], arguments.data());
  return makeSystemError("cannot start '", spec.command[0], '\'');
}

static std::string readToEnd(int descriptor) {
  std::string text;
  std::array<char, 256> buffer{};
  for (;;) {
    ssize_t length = retryInterrupted(
        [&] { return read(descriptor, buffer.data(), buffer.size()); });
    if (length <= 0)
      return text;
    text.append(buffer.data(), length);
  }
}

Result<pid_t> startProcess(ProcessSpec spec) {
  // A successful exec closes the pipe; a failure is described through it.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return makeSystemError("cannot create a pipe");
  FileDescriptor reader(ends[0]), writer(ends[1]);
  pid_t parent = getpid();
  pid_t child = fork();
  if (child < 0)
    return makeSystemError("cannot create a process");
  if (child == 0) {
    std::string problem = becomeProgram(spec, parent).error().message;
    [[maybe_unused]] ssize_t written =
        write(writer.get(), problem.data(), problem.size());
    _exit(EXIT_FAILURE);
  }
  writer.reset();
  std::string problem = readToEnd(reader.get());
  if (!problem.empty())
    return makeError(cccSystemError, problem);
  return child;
}

/// Zero if the process has gone.
static pid_t parentOf(pid_t pid) {
  // The file reads "PID (NAME) STATE PARENT ...", and NAME may hold anything.
  FileDescriptor file(
      open(concat("/proc/", pid, "/stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::string text = readToEnd(file.get());
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

std::vector<pid_t> findDescendants() {
  std::multimap<pid_t, pid_t> children;
  std::unique_ptr<DIR, int (*)(DIR *)> folder(opendir("/proc"), closedir);
  while (dirent *entry = folder ? readdir(folder.get()) : nullptr)
    if (auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10)))
      children.emplace(parentOf(pid), pid);

  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size(); ++i)
    while (auto child = children.extract(found[i]))
      found.push_back(child.mapped());
  found.erase(found.begin());
  return found;
}

std::string describeEnd(int waitStatus) {
  if (WIFEXITED(waitStatus))
    return concat("exited with status ", WEXITSTATUS(waitStatus));
  return concat("was killed by signal ", WTERMSIG(waitStatus), " (",
                strsignal(WTERMSIG(waitStatus)), ')');
}

} // namespace ccc
