// The value of CCC_PROXY_CORES.

#ifndef CCC_RUNTIME_GPU_PROXY_CORES_H
#define CCC_RUNTIME_GPU_PROXY_CORES_H

#include "runtime/base/Error.h"
#include "runtime/bootstrap/Affinity.h"

#include <string_view>

namespace ccc::proxy {

/// "3" or "8-11,24".
Result<CoreSet> parseCores(std::string_view text);

} // namespace ccc::proxy

#endif // CCC_RUNTIME_GPU_PROXY_CORES_H
