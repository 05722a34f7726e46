// For the functions that exist only so that programs load.

#ifndef CCC_INTEGRATIONS_NCCL_NOTOFFERED_H
#define CCC_INTEGRATIONS_NCCL_NOTOFFERED_H

#include "integrations/nccl/Group.h"

/// It declares no parameters, since the caller removes its own. `boundary` is
/// `atSubmission` for a call that the rest of a group may rely on.
#define CCC_NOT_OFFERED(boundary, name, feature)                               \
  CCC_NCCL_API(name) {                                                         \
    return boundary(__func__, [] { return Status(notOffered(feature)); });     \
  }

#endif // CCC_INTEGRATIONS_NCCL_NOTOFFERED_H
