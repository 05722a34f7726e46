// PMI-1's lines of NAME=value over the descriptor PMI_FD. MPICH's Hydra and
// Slurm's pmi2 plugin both serve them.

#include "runtime/base/Settings.h"
#include "runtime/bootstrap/PerProcess.h"
#include "runtime/launch/Stores.h"
#include "runtime/launch/Wire.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/socket.h>

#include <cstdlib>

namespace ccc {
namespace {

/// Begun once in a process, and ended at its exit: a launcher takes an end
/// without a farewell for a crash, and hangs up after one.
struct Session {
  int descriptor = -1;
  /// The name of the job's store.
  std::string space;
  /// After a failure, answers may be out of step with requests.
  Status health;
};

std::string_view fieldOf(std::string_view line, std::string_view name) {
  std::string start = concat(' ', name, '=');
  size_t found = line.find(start);
  if (found == std::string_view::npos)
    return {};
  line.remove_prefix(found + start.size());
  return line.substr(0, line.find(' '));
}

/// Returns the answer, with a blank before each field.
Result<std::string> ask(const Wire &wire, std::string_view command,
                        std::string_view fields, std::string_view expected) {
  return wire.send(concat("cmd=", command, fields, '\n'))
      .and_then([&] { return wire.receiveLine(); })
      .and_then([&](const std::string &line) -> Result<std::string> {
        std::string answer = ' ' + line;
        std::string_view code = fieldOf(answer, "rc");
        if (fieldOf(answer, "cmd") != expected ||
            !(code.empty() || code == "0"))
          return makeError(cccSystemError, "the launcher refused '", command,
                           '\'');
        return answer;
      });
}

void sayFarewell() {
  const auto &session = perProcess<Session>();
  // A forked child has no session, and an MPI library may have ended this one.
  if (session.descriptor < 0 || !session.health || !findPmiServer())
    return;
  Wire wire{session.descriptor, Clock::now() + std::chrono::seconds(2)};
  if (auto answer = ask(wire, "finalize", "", "finalize_ack"); !answer)
    log(LogLevel::Debug, "cannot leave PMI: ", answer.error().message);
}

Result<int> readDescriptor() {
  return readNumber("PMI_FD", 0, INT32_MAX).map([](uint32_t number) {
    return static_cast<int>(number);
  });
}

Status begin(Session &session, Clock::time_point deadline) {
  Wire wire{readDescriptor().value_or(-1), deadline};
  return ask(wire, "init", " pmi_version=1 pmi_subversion=1",
             "response_to_init")
      .and_then([&](const std::string &) {
        return ask(wire, "get_my_kvsname", "", "my_kvsname");
      })
      .map([&](const std::string &answer) {
        session = {wire.descriptor, std::string(fieldOf(answer, "kvsname"))};
        std::atexit(sayFarewell);
      });
}

Result<std::string> exchange(const Session &session, const Sharing &sharing) {
  Wire wire{session.descriptor, sharing.deadline};
  std::string entry = concat(" kvsname=", session.space, " key=", sharing.key);
  Result<std::string> put;
  if (sharing.rank == 0)
    put =
        ask(wire, "put", concat(entry, " value=", sharing.value), "put_result");
  return put
      .and_then([&](const std::string &) {
        return ask(wire, "barrier_in", "", "barrier_out");
      })
      .and_then([&](const std::string &) {
        return ask(wire, "get", entry, "get_result");
      })
      .map([](const std::string &answer) {
        return std::string(fieldOf(answer, "value"));
      });
}

bool hasMpiLibrary() {
  // Python loads one without making its symbols global.
  auto isMpi = [](dl_phdr_info *library, size_t, void *) -> int {
    std::string_view name = library->dlpi_name ? library->dlpi_name : "";
    name.remove_prefix(name.rfind('/') + 1);
    return name.starts_with("libmpi") || name.starts_with("libpmi.") ||
           name.starts_with("libpmi2.");
  };
  return dlsym(RTLD_DEFAULT, "PMPI_Init") || dl_iterate_phdr(isMpi, nullptr);
}

} // namespace

Result<pid_t> findPmiServer() {
  return readDescriptor().and_then([](int descriptor) -> Result<pid_t> {
    // If a wrapper closed it, the number may now be some other socket's.
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        std::cmp_equal(peer.uid, UINT32_MAX) || peer.pid == getpid())
      return makeError(cccInvalidUsage, "PMI_FD is ", descriptor,
                       ", which is not a connection to the launcher");
    return peer.pid;
  });
}

Status checkPmiIsFree() {
  // The descriptor carries one conversation, which MPI_Init expects to open.
  if (perProcess<Session>().descriptor < 0 && hasMpiLibrary())
    return makeError(
        cccInvalidUsage,
        "the launcher's PMI is left to this program's MPI library");
  return findPmiServer().map([](pid_t) {});
}

Result<std::string> shareByPmi(const Sharing &sharing) {
  auto &session = perProcess<Session>();
  if (session.health && session.descriptor < 0)
    session.health = begin(session, sharing.deadline);
  Result<std::string> value =
      session.health.and_then([&] { return exchange(session, sharing); });
  if (!value)
    session.health = tl::unexpected(value.error());
  return value;
}

} // namespace ccc
