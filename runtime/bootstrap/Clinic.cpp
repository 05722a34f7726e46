#include "runtime/bootstrap/Clinic.h"

#include "runtime/bootstrap/Checkup.h"
#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Mesh.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>

namespace ccc {
namespace {

/// Enough for the mesh to link up around a rank that is stopped.
constexpr std::chrono::milliseconds kTimeForCheckup{1500};
constexpr size_t kMostDoctors = 4;

/// The listener, for a forked child to close. Relaxed: it stands alone.
std::atomic<int> clinicDescriptor{-1};

void closeClinicInChild() {
  if (int own = clinicDescriptor.exchange(-1, std::memory_order_relaxed);
      own >= 0)
    ::close(own);
}

/// The members of each job. A process may have several ranks of one.
std::vector<std::vector<Member *>> byJob(std::span<Member *const> members) {
  std::map<std::pair<uint64_t, const Segment *>, size_t> positions;
  std::vector<std::vector<Member *>> jobs;
  for (Member *member : members) {
    bool spansNodes = member->hasStarted() && member->mesh();
    auto [found, isNew] =
        positions.try_emplace({spansNodes ? member->board().session() : 0,
                               spansNodes ? nullptr : member->segment().get()},
                              jobs.size());
    (isNew ? jobs.emplace_back() : jobs[found->second]).push_back(member);
  }
  return jobs;
}

void examineStartUp(const Board &board, checkup::Communicator &report) {
  std::vector<bool> isPresent(board.ranks());
  for (uint32_t seat = 0; seat < board.seats(); ++seat)
    if (board.presence(seat) != Presence::Absent)
      isPresent[board.rankAt(seat)] = true;
  std::string absent = describeAbsent(isPresent);
  if (board.phase() != JobPhase::Gathering || absent.empty())
    report.startUp = "all ranks have come, and are connecting";
  else
    report.startUp = concat(absent, " may not have come yet");
  if (board.outlook() == Outlook::RootIsOutOfReach)
    report.startUp += concat("; this node cannot reach the job's root: ",
                             board.whyRootIsOutOfReach());
}

checkup::Communicator examineJob(const std::vector<Member *> &own) {
  Member &member = *own.front();
  checkup::Communicator report;
  for (const Member *each : own)
    report.ownRanks.push_back(each->rank());
  std::ranges::sort(report.ownRanks);
  if (member.board().failed())
    report.failure = member.board().failure().message;
  if (member.hasStarted()) {
    report.ranks = member.readCheckup();
  } else {
    report.ranks.resize(member.board().ranks());
    examineStartUp(member.board(), report);
  }
  return report;
}

bool hasAllAnswers(const checkup::Communicator &report) {
  return !std::ranges::count(report.ranks, checkup::State::Silent,
                             &checkup::Rank::state);
}

} // namespace

void Clinic::open() {
  [[maybe_unused]] static int guard =
      pthread_atfork(nullptr, nullptr, closeClinicInChild);
  auto opened =
      Listener::open(checkup::socketName("/proc/self/ns/pid", getpid()));
  isNameTaken = opened && !*opened;
  listener = std::move(opened).value_or(std::nullopt);
  if (listener)
    clinicDescriptor.store(listener->descriptor(), std::memory_order_relaxed);
}

void Clinic::close() {
  clinicDescriptor.store(-1, std::memory_order_relaxed);
  listener.reset();
  doctors.clear();
}

void Clinic::admit(std::span<Member *const> members) {
  // Without a descriptor to spare, `accept` would make an error every time.
  pollfd event{listener->descriptor(), POLLIN, 0};
  for (size_t i = 0; i < kMostDoctors && poll(&event, 1, 0) == 1; ++i)
    if (auto doctor = listener->accept().value_or(std::nullopt))
      if (uid_t user = doctor->peer().uid; user == 0 || user == geteuid())
        doctors.push_back(std::move(*doctor));
  if (doctors.empty())
    return;
  deadline = Clock::now() + kTimeForCheckup;
  for (const std::vector<Member *> &own : byJob(members))
    if (own.front()->hasStarted())
      own.front()->callCheckup();
}

void Clinic::tick(std::span<Member *const> members) {
  if (isNameTaken)
    open();
  if (!listener)
    return;
  if (doctors.empty())
    return admit(members);
  std::vector<checkup::Communicator> report;
  for (const std::vector<Member *> &own : byJob(members))
    report.push_back(examineJob(own));
  if (Clock::now() < deadline && !std::ranges::all_of(report, hasAllAnswers))
    return;
  // A large job's report is longer than a message may be.
  std::string bytes = checkup::encodeReport(report);
  FileDescriptor file(memfd_create("ccc-checkup", MFD_CLOEXEC));
  if (write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes))
    for (Connection &doctor : doctors)
      doctor.send(checkup::kGreeting, file.get());
  doctors.clear();
}

} // namespace ccc
