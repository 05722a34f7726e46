// The first thing that the ranks of a new communicator do together: they choose
// a transport, and survey their machines.

#ifndef CCC_RUNTIME_COMM_EXPLORE_H
#define CCC_RUNTIME_COMM_EXPLORE_H

#include "runtime/comm/Blueprint.h"
#include "runtime/geography/Geography.h"
#include "runtime/network/Transports.h"

namespace ccc {

/// It fills `chosen` only in a job of several nodes. `stop` aborts the job.
Result<std::unique_ptr<Geography>> explore(Job &job, const Blueprint &blueprint,
                                           const std::stop_token &stop,
                                           net::ChosenTransport &chosen);

} // namespace ccc

#endif // CCC_RUNTIME_COMM_EXPLORE_H
