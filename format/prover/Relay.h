// Checks a kernel and its proxy together. The proxy relays each link by itself,
// so the two agree if they see the same messages on every network link.

#ifndef CCC_FORMAT_PROVER_RELAY_H
#define CCC_FORMAT_PROVER_RELAY_H

#include "format/prover/Subject.h"

namespace ccc::prover {

/// Runs `proxy` for every rank, and compares its messages with the rows'.
Finding checkProxy(const Subject &subject, const Program &proxy);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_RELAY_H
