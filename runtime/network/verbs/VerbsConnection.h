// The protocol of Wire.h, over one end's queues.

#ifndef CCC_RUNTIME_NETWORK_VERBS_VERBSCONNECTION_H
#define CCC_RUNTIME_NETWORK_VERBS_VERBSCONNECTION_H

#include "runtime/network/verbs/Queues.h"

namespace ccc::net::verbs {

/// `rail` outlives the result.
Result<std::unique_ptr<Connection>>
makeConnection(const Rail &rail, Traffic traffic, Socket socket, bool onDevice);

} // namespace ccc::net::verbs

#endif // CCC_RUNTIME_NETWORK_VERBS_VERBSCONNECTION_H
