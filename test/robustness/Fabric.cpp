#include "test/robustness/Fabric.h"

#include "test/gpu/GpuWorkspace.h"

namespace ccc::test {

ScratchFolder::ScratchFolder() { EXPECT_TRUE(mkdtemp(path.data())); }

Options optionsOn(Fabric fabric, int ranks, Options options) {
  options.device = fabric == Fabric::Emulator ? "emulator" : "host";
  for (int rank = 0; fabric == Fabric::Tcp && rank < ranks; ++rank)
    options.nodeOf.push_back(rank);
  return options;
}

Workspace *workspaceOn(Fabric fabric) {
  if (fabric != Fabric::Emulator)
    return nullptr;
  static std::shared_ptr<Device> device = must(Device::open("emulator"));
  static GpuWorkspace workspace(*device);
  return &workspace;
}

std::vector<Process> startRanks(Fabric fabric, int ranks,
                                const Options &options, const CommBody &body) {
  cccUniqueId id = newId();
  Gate created;
  return startProcesses(ranks, [&](int rank) {
    SCOPED_TRACE(concat("on rank ", rank));
    // A short timeout is for the calls.
    Options patient = optionsOn(fabric, ranks, options);
    if (fabric != Fabric::Emulator)
      patient.timeout = Options().timeout;
    Workspace *workspace = workspaceOn(fabric);
    created.meet(ranks);
    Comm comm(ranks, id, rank, patient, workspace);
    cccCommSetTimeout(comm, options.timeout);
    created.meet(2 * ranks);
    body(comm);
  });
}

void finish(std::vector<Process> processes, int spared) {
  for (int rank = 0; rank < std::ssize(processes); ++rank)
    if (rank != spared)
      processes[rank].finish();
}

cccResult_t complete(Comm &comm, const Case &call) {
  CheckedCall checked(call, comm);
  cccResult_t result = checked.issue(comm);
  if (result == cccSuccess && comm.workspace) {
    comm.workspace->synchronize();
    cccCommGetAsyncError(comm, &result);
  }
  if (result == cccSuccess)
    EXPECT_TRUE(checked.verify());
  EXPECT_TRUE(checked.guardsAreIntact());
  return result;
}

testing::Matcher<std::string> names(int rank, const std::string &rest) {
  return testing::ContainsRegex(
      concat("rank ", rank, " \\(host [^,]+, pid [0-9]+\\)", rest));
}

std::vector<Fabric> allFabrics() {
  std::vector<Fabric> all = hostFabrics();
#ifdef CCC_HAS_EMULATOR
  all.push_back(Fabric::Emulator);
#endif
  return all;
}

std::string nameOfFabric(const testing::TestParamInfo<Fabric> &info) {
  constexpr std::array kNames{"SharedMemory", "Tcp", "Emulator"};
  return kNames[static_cast<size_t>(info.param)];
}

} // namespace ccc::test
