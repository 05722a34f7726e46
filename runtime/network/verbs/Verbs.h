// The transport for InfiniBand and RoCE. docs/verbs.md describes it.

#ifndef CCC_RUNTIME_NETWORK_VERBS_VERBS_H
#define CCC_RUNTIME_NETWORK_VERBS_VERBS_H

#include "runtime/base/Settings.h"
#include "runtime/network/Transport.h"

namespace ccc::net {

/// The error says why this machine has no port to use.
Result<std::unique_ptr<Transport>> openVerbs(const NetworkSettings &settings);

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_VERBS_VERBS_H
