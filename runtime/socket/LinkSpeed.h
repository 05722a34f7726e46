// What a network interface carries. It asks the kernel, since /sys may show
// another network namespace than the calling thread's.

#ifndef CCC_RUNTIME_SOCKET_LINKSPEED_H
#define CCC_RUNTIME_SOCKET_LINKSPEED_H

#include "runtime/socket/Interfaces.h"

namespace ccc {

/// TCP's payload in bytes a second: the driver's speed or, if that is lower,
/// the rate of a token bucket that is the interface's root qdisc, less the
/// headers' share. 0 if neither is known.
double tcpRateOf(const Interface &interface);

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_LINKSPEED_H
