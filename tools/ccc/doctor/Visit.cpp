#include "tools/ccc/doctor/Visit.h"

#include "runtime/bootstrap/LocalSocket.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace ccc::doctor {
namespace {

constexpr std::chrono::seconds kTimeForAnswer{5};

struct ProcessStatus {
  pid_t parent = 0;
  /// In its own namespace.
  pid_t ownPid = 0;
  bool isStopped = false;
};
using ProcessTable = std::map<pid_t, ProcessStatus>;

ProcessTable listProcesses() {
  ProcessTable table;
  std::error_code error;
  for (const auto &entry :
       std::filesystem::directory_iterator("/proc", error)) {
    pid_t pid = 0;
    if (!(std::istringstream(entry.path().filename()) >> pid))
      continue;
    ProcessStatus &status = table[pid] = {.ownPid = pid};
    std::ifstream file(entry.path() / "status");
    for (std::string line, key, word; std::getline(file, line);) {
      std::istringstream words(line);
      words >> key;
      if (key == "PPid:")
        words >> status.parent;
      else if (key == "State:" && words >> word)
        status.isStopped = word == "T" || word == "t";
      for (pid_t inner = 0; key == "NSpid:" && words >> inner;)
        status.ownPid = inner;
    }
  }
  return table;
}

/// `root` and its descendants, the nearest first.
std::vector<pid_t> familyOf(pid_t root, const ProcessTable &table) {
  std::vector<pid_t> family{root};
  for (size_t i = 0; i < family.size() && i < table.size(); ++i)
    for (const auto &[pid, status] : table)
      if (status.parent == family[i])
        family.push_back(pid);
  return family;
}

std::optional<Connection> knock(pid_t pid, const ProcessStatus &status) {
  // A process that forbids tracing hides its namespace too.
  for (const std::string &file :
       {concat("/proc/", pid, "/ns/pid"), std::string("/proc/self/ns/pid")})
    if (auto door = Connection::open(checkup::socketName(file, status.ownPid))
                        .value_or(std::nullopt);
        door && door->peer().pid == pid)
      return door;
  return std::nullopt;
}

Result<JobReport> hear(Connection &connection, pid_t pid) {
  Received received;
  for (auto end = Clock::now() + kTimeForAnswer;
       (received = connection.receive()).kind == Received::NothingYet;) {
    if (Clock::now() > end)
      return makeError(cccTimeout, "process ", pid,
                       " does not answer; try another rank of its job");
    pollfd event{connection.descriptor(), POLLIN, 0};
    waitForEvents({&event, 1}, end);
  }
  if (received.kind == Received::Closed)
    return makeError(cccRemoteError, "process ", pid,
                     " hung up: it has ended, ", "or belongs to another user");
  std::string bytes;
  std::array<char, 4096> buffer{};
  for (ssize_t got = 0; (got = pread(received.attachment.get(), buffer.data(),
                                     buffer.size(), std::ssize(bytes))) > 0;)
    bytes.append(buffer.data(), got);
  std::optional<JobReport> report = checkup::decodeReport(bytes);
  if (received.bytes != checkup::kGreeting || !report)
    return makeError(cccRemoteError, "process ", pid, " has another version ",
                     "of libccc; use the ccc that came with that");
  return std::move(*report);
}

/// Through another process with the same parent.
Result<JobReport> visitStopped(pid_t process, const ProcessTable &table) {
  const ProcessStatus &stopped = table.at(process);
  auto isTheStopped = [&](const checkup::Rank &rank) {
    return rank.description.ends_with(concat("pid ", stopped.ownPid, ')'));
  };
  for (const auto &[pid, status] : table) {
    if (status.parent != stopped.parent || status.isStopped)
      continue;
    std::optional<Connection> door = knock(pid, status);
    JobReport report =
        door ? hear(*door, pid).value_or(JobReport()) : JobReport();
    std::erase_if(report, [&](const checkup::Communicator &each) {
      return std::ranges::none_of(each.ranks, isTheStopped);
    });
    if (!report.empty())
      return report;
  }
  return makeError(cccRemoteError, "process ", process, " is stopped; let it ",
                   "go on with `kill -CONT ", process,
                   "`, or ask another rank");
}

} // namespace

Result<JobReport> visit(pid_t process) {
  ProcessTable table = listProcesses();
  if (!table.contains(process))
    return makeError(cccInvalidArgument, "there is no process ", process);
  std::optional<pid_t> stopped;
  for (pid_t pid : familyOf(process, table)) {
    std::optional<Connection> door = knock(pid, table[pid]);
    if (door && !table[pid].isStopped)
      return hear(*door, pid);
    if (door && !stopped)
      stopped = pid;
  }
  if (stopped)
    return visitStopped(*stopped, table);
  return makeError(cccInvalidArgument, "neither process ", process,
                   " nor any that it started has a communicator; if it is in "
                   "a container, run this there");
}

} // namespace ccc::doctor
