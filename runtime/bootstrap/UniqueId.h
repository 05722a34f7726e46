// What is inside a cccUniqueId.

#ifndef CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H
#define CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H

#include "runtime/base/Error.h"

#include <string>

namespace ccc {

/// The name and the secret are drawn independently, so the name, which every
/// user of the machine can see, says nothing about the secret.
struct JobKey {
  std::string name;
  std::string secret;
};

Result<cccUniqueId> makeUniqueId();
Result<JobKey> decodeUniqueId(const cccUniqueId &id);

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_UNIQUEID_H
