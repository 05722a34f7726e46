#include "integrations/mpi/Report.h"

#include "integrations/mpi/Abi.h"
#include "integrations/mpi/front/Adapter.h"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>

namespace ccc::mpi {
namespace {

struct Tally {
  const char *function;
  uint64_t calls;
};

/// It guards the next two. None has a destructor, since a program may call
/// MPI_Finalize from an exit handler.
constinit std::mutex tallyMutex;
/// More than there are collectives.
constinit std::array<Tally, 64> tallies{};
constinit size_t tallyCount = 0;

bool logsInfo() {
  // As in libccc, letter case and blanks do not matter.
  static const bool logs = [] {
    const char *level = std::getenv("CCC_LOG");
    return level && (strcasestr(level, "info") || strcasestr(level, "debug"));
  }();
  return logs;
}

} // namespace

void countForwardedCall(const char *function) noexcept {
  if (!logsInfo())
    return;
  std::scoped_lock lock(tallyMutex);
  size_t index = 0;
  while (index < tallyCount &&
         std::strcmp(tallies[index].function, function) != 0)
    ++index;
  if (index == tallyCount)
    tallies[tallyCount++].function = function;
  ++tallies[index].calls;
}

void printReport(int rank, uint64_t callsRun) {
  if (!logsInfo())
    return;
  std::scoped_lock lock(tallyMutex);
  std::span used(tallies.data(), tallyCount);
  uint64_t forwarded = 0;
  for (const Tally &tally : used)
    forwarded += tally.calls;
  std::fprintf(stderr,
               "ccc-mpi: rank %d ran %" PRIu64 " calls and forwarded %" PRIu64
               "\n",
               rank, callsRun, forwarded);
  std::ranges::sort(used, std::greater(), &Tally::calls);
  for (const Tally &tally : used)
    std::fprintf(stderr, "ccc-mpi: rank %d left %" PRIu64 " to %s\n", rank,
                 tally.calls, tally.function);
}

} // namespace ccc::mpi

void cccMpiCountForwarded(const char *function, bool fromFortran) {
  // The Fortran bindings of the others come back through C.
  if (!fromFortran || ccc::mpi::kIsOpenMpi)
    ccc::mpi::countForwardedCall(function);
}
