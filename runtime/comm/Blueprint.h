// What one rank brings to the making of a communicator.

#ifndef CCC_RUNTIME_COMM_BLUEPRINT_H
#define CCC_RUNTIME_COMM_BLUEPRINT_H

#include "runtime/comm/DeviceChoice.h"

#include <optional>
#include <stop_token>

namespace ccc {

struct Blueprint {
  Settings settings;
  DeviceChoice device;
  /// A bad setting. The rank then comes only to tell the others.
  std::optional<Error> refusal;
  /// As in JoinRequest.
  bool oversubscribed = false;
};

/// How long a rank with a refusal waits to tell others, who may never come.
inline std::chrono::nanoseconds timeToRefuse(const Settings &settings) {
  return std::min<std::chrono::nanoseconds>(settings.timeout,
                                            std::chrono::seconds(10));
}

/// How the waits of a creation, a split or a finalisation behave.
struct Waiting {
  /// From cccCommAbort.
  std::stop_token stop;
  /// The application goes on meanwhile, so its idle hook must not be called.
  bool isInBackground = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_BLUEPRINT_H
