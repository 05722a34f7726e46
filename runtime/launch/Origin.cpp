#include "runtime/launch/Origin.h"

#include "format/Limits.h"

namespace ccc {
namespace {

bool isSet(const char *name) { return !readVariable(name).empty(); }

bool areEqual(const char *first, const char *second) {
  return isSet(first) && readVariable(first) == readVariable(second);
}

Result<Origin> withPlace(Origin origin, const char *rankName,
                         const char *ranksName) {
  return readNumber(ranksName, 1, limits::kRanks)
      .and_then([&](uint32_t ranks) {
        origin.ranks = ranks;
        return readNumber(rankName, 0, ranks - 1);
      })
      .map([&](uint32_t rank) {
        origin.rank = rank;
        return origin;
      });
}

StoreKind storeIf(const char *name, StoreKind store) {
  return isSet(name) ? store : StoreKind::None;
}

/// Within a Slurm allocation, mpirun starts with its first node.
constexpr const char *kAllocation = "SLURM_JOB_NODELIST";

Result<Origin> fromOpenMpi() {
  return withPlace({.launcher = "Open MPI's mpirun",
                    .store = storeIf("PMIX_RANK", StoreKind::Pmix),
                    .onOneMachine = areEqual("OMPI_COMM_WORLD_LOCAL_SIZE",
                                             "OMPI_COMM_WORLD_SIZE"),
                    .jobName = std::string(readVariable("PMIX_NAMESPACE")),
                    .hostsVariable = kAllocation},
                   "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
}

Result<Origin> fromPmi(std::string_view launcher) {
  return withPlace({.launcher = launcher,
                    .store = storeIf("PMI_FD", StoreKind::Pmi),
                    .onOneMachine = areEqual("MPI_LOCALNRANKS", "PMI_SIZE"),
                    .hostsVariable = kAllocation},
                   "PMI_RANK", "PMI_SIZE");
}

Result<Origin> fromPmix() {
  return readNumber("PMIX_RANK", 0, limits::kRanks - 1).map([](uint32_t rank) {
    return Origin{
        .launcher = "a PMIx launcher", .rank = rank, .store = StoreKind::Pmix};
  });
}

Result<Origin> fromSlurm() {
  StoreKind store =
      isSet("PMIX_RANK") ? StoreKind::Pmix : storeIf("PMI_FD", StoreKind::Pmi);
  return withPlace({.launcher = "srun",
                    .store = store,
                    .onOneMachine = readVariable("SLURM_STEP_NUM_NODES") == "1",
                    .jobName = concat(readVariable("SLURM_JOB_ID"), '.',
                                      readVariable("SLURM_STEP_ID")),
                    .hostsVariable = "SLURM_STEP_NODELIST"},
                   "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
}

/// The count of restarts is not in the name, since agents may disagree on it.
Result<Origin> fromTorch(std::string_view launcher) {
  std::string_view master = readVariable("MASTER_ADDR");
  bool isLoopback = master == "localhost" || master.starts_with("127.");
  bool hasStore = readVariable("TORCHELASTIC_USE_AGENT_STORE") == "True";
  return withPlace(
      {.launcher = launcher,
       .store = hasStore ? StoreKind::Torch : StoreKind::None,
       .onOneMachine = isSet("LOCAL_WORLD_SIZE")
                           ? areEqual("LOCAL_WORLD_SIZE", "WORLD_SIZE")
                           : isLoopback,
       .jobName = concat(readVariable("MASTER_PORT"), '.',
                         readVariable("TORCHELASTIC_RUN_ID"))},
      "RANK", "WORLD_SIZE");
}

/// An mpirun starts its daemons through srun, and its ranks inherit their
/// variables. So those that only an mpirun sets are tried first.
Result<Origin> fromMpirunOrSrun() {
  // Unlike SLURM_NTASKS, a batch script does not have it.
  bool inStep = isSet("SLURM_STEP_NUM_TASKS");
  if (isSet("OMPI_COMM_WORLD_RANK"))
    return fromOpenMpi();
  if (isSet("MPI_LOCALNRANKS") && isSet("PMI_RANK"))
    return fromPmi("MPICH's mpirun");
  if (isSet("PMIX_RANK") &&
      !(inStep && readVariable("PMIX_NAMESPACE").starts_with("slurm.")))
    return fromPmix();
  if (isSet("PMI_RANK") && !areEqual("PMI_SIZE", "SLURM_STEP_NUM_TASKS"))
    return fromPmi("a PMI launcher");
  if (inStep)
    return fromSlurm();
  return makeError(cccInvalidUsage,
                   "CCC_RANK is not set, nor any launcher's variables: start "
                   "the program with `ccc run -n RANKS -- PROGRAM`, mpirun, "
                   "srun or torchrun");
}

} // namespace

Result<Origin> findOrigin(const LaunchVariables &own) {
  if (own.rank || own.ranks || own.id)
    return withPlace({.launcher = "CCC_RANK"}, "CCC_RANK", "CCC_RANKS");
  if (isSet("TORCHELASTIC_RUN_ID"))
    return fromTorch("torchrun");
  Result<Origin> outer = fromMpirunOrSrun();
  if (!isSet("RANK") || !isSet("WORLD_SIZE"))
    return outer;
  // With the same number of ranks, a script has only copied the variables.
  if (outer &&
      (outer->ranks == 0 || readVariable("WORLD_SIZE") == concat(outer->ranks)))
    return outer;
  return fromTorch("RANK and WORLD_SIZE");
}

std::string firstHostOf(std::string_view list) {
  std::string host;
  for (;;) {
    size_t open = list.find_first_of("[,");
    host += list.substr(0, open);
    if (open == std::string_view::npos || list[open] == ',')
      return host;
    list.remove_prefix(open + 1);
    size_t digits = list.find_first_not_of("0123456789");
    size_t close = list.find(']');
    if (digits == 0 || close == std::string_view::npos)
      return {};
    host += list.substr(0, digits);
    list.remove_prefix(close + 1);
  }
}

} // namespace ccc
