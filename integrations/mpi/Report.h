// Says how many calls libccc ran and which were forwarded, if CCC_LOG asks. Any
// thread may call.

#ifndef CCC_INTEGRATIONS_MPI_REPORT_H
#define CCC_INTEGRATIONS_MPI_REPORT_H

#include <cstdint>

namespace ccc::mpi {

/// `function` must live for ever.
void countForwardedCall(const char *function) noexcept;

void printReport(int rank, uint64_t callsRun);

} // namespace ccc::mpi

#endif // CCC_INTEGRATIONS_MPI_REPORT_H
