#include "tools/ccc/Self.h"

#include "runtime/base/FileDescriptor.h"
#include "runtime/base/Settings.h"
#include "runtime/base/System.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/Processes.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace ccc {

constexpr const char *kOwnFile = "/proc/self/exe";

std::filesystem::path ownPath() {
  std::error_code ignored;
  return std::filesystem::read_symlink(kOwnFile, ignored);
}

std::optional<std::filesystem::path> findProgram(std::string_view name) {
  std::vector<std::string> folders = splitPaths(readVariable("PATH"));
  if (std::filesystem::path own = ownPath(); !own.empty())
    folders.insert(folders.begin(), own.parent_path());
  for (const std::string &folder : folders)
    if (auto path = std::filesystem::path(folder) / name;
        access(path.c_str(), X_OK) == 0)
      return path;
  return std::nullopt;
}

static std::string contentsOf(const FileDescriptor &file) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t got; (got = pread(file.get(), buffer.data(), buffer.size(),
                                 static_cast<off_t>(text.size()))) > 0;)
    text.append(buffer.data(), got);
  return text;
}

Result<std::string> outputOf(const std::filesystem::path &program,
                             std::vector<std::string> words, const Cpus &cpus) {
  std::vector<char *> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  FileDescriptor output(memfd_create("ccc-output", MFD_CLOEXEC));
  FileDescriptor errors(memfd_create("ccc-errors", MFD_CLOEXEC));
  pid_t child = output && errors ? fork() : -1;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(output.get(), STDOUT_FILENO) >= 0 &&
        dup2(errors.get(), STDERR_FILENO) >= 0 &&
        (cpus.empty() || bindTo(cpus)))
      execv(program.c_str(), arguments.data());
    _exit(kExitFailure);
  }
  int status = 0;
  if (child < 0 ||
      retryInterrupted([&] { return waitpid(child, &status, 0); }) < 0)
    return makeSystemError("cannot run `", joined(words, " "), '`');
  if (status == 0)
    return contentsOf(output);
  std::string said = contentsOf(errors);
  said.erase(said.find_last_not_of('\n') + 1);
  return makeError(cccSystemError, '`', joined(words, " "), "` ",
                   describeEnd(status), said.empty() ? "" : ":\n", said);
}

Result<std::string> outputOfSelf(std::vector<std::string> words,
                                 const Cpus &cpus) {
  words.insert(words.begin(), "ccc");
  return outputOf(kOwnFile, std::move(words), cpus);
}

} // namespace ccc
