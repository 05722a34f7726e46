// A TCP connection between two holders of a job's secret. It does not block,
// does not delay small writes, and is closed on exec.

#ifndef CCC_RUNTIME_SOCKET_SOCKET_H
#define CCC_RUNTIME_SOCKET_SOCKET_H

#include "runtime/base/FileDescriptor.h"

#include <string>

namespace ccc {

struct Socket {
  FileDescriptor descriptor;
  /// This end's, for messages: "eth0".
  std::string interface;
};

} // namespace ccc

#endif // CCC_RUNTIME_SOCKET_SOCKET_H
