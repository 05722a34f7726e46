#include "integrations/mpi/Nodes.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace ccc::mpi {
namespace {

std::string variableWithoutSpaces(const char *name) {
  const char *value = std::getenv(name);
  std::string text = value ? value : "";
  std::erase_if(text,
                [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

/// Of what divides the ranks of one machine into nodes.
uint64_t hashOfNode() {
  struct stat network{};
  stat("/proc/thread-self/ns/net", &network);
  return std::hash<std::string>()(std::to_string(network.st_ino) + ' ' +
                                  std::to_string(geteuid()) + ' ' +
                                  variableWithoutSpaces("CCC_NODE"));
}

bool sharesMachine(MPI_Comm comm) {
  MPI_Comm machine = MPI_COMM_NULL;
  if (PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                           &machine) != MPI_SUCCESS)
    return false;
  int ranks = 0, neighbours = 0;
  PMPI_Comm_size(comm, &ranks);
  PMPI_Comm_size(machine, &neighbours);
  PMPI_Comm_free(&machine);
  return neighbours == ranks;
}

} // namespace

bool needsForbiddenNetwork(MPI_Comm comm) {
  bool onlyShm =
      strcasecmp(variableWithoutSpaces("CCC_TRANSPORTS").c_str(), "shm") == 0;
  uint64_t node = hashOfNode();
  std::array<uint64_t, 3> words = {onlyShm ? 1U : 0U, node, ~node};
  PMPI_Allreduce(MPI_IN_PLACE, words.data(), words.size(), MPI_UINT64_T,
                 MPI_BAND, comm);
  auto [allOnlyShm, commonOnes, commonZeros] = words;
  return allOnlyShm != 0 &&
         (commonOnes != ~commonZeros || !sharesMachine(comm));
}

} // namespace ccc::mpi
