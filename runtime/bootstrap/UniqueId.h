// What is inside a cccUniqueId.

#ifndef CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H
#define CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H

#include "runtime/base/Error.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace ccc {

/// The name and the secret are drawn independently, so the name, which every
/// user of the machine can see, says nothing about the secret.
struct JobKey {
  std::string name;
  std::string secret;
};

/// If the job turns out to have several nodes, this process is where they meet.
Result<cccUniqueId> makeUniqueId();
/// For ranks that all run on this machine. Making it starts and opens nothing,
/// and its nodes, if there are several, use only loopback.
Result<cccUniqueId> makeLocalId();
/// The same id for all who pass the same arguments. Nodes meet at rank 0, which
/// must run on `host` and be able to listen on `port`. It is slow on purpose,
/// since `secret` may be a weak password.
Result<cccUniqueId> deriveUniqueId(std::string_view secret,
                                   std::string_view jobName,
                                   std::string_view host, uint16_t port);
Result<JobKey> decodeUniqueId(const cccUniqueId &id);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H
