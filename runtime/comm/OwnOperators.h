// Calls with an operator that a bundle defines.

#ifndef CCC_RUNTIME_COMM_OWNOPERATORS_H
#define CCC_RUNTIME_COMM_OWNOPERATORS_H

#include "runtime/base/Error.h"
#include "runtime/comm/Call.h"

namespace ccc {

/// Sets the operator of `signature`, if the key has its handle and its type.
Status checkOwnOperator(const CallKey &key, OwnOperators operators,
                        Signature &signature);

} // namespace ccc

#endif // CCC_RUNTIME_COMM_OWNOPERATORS_H
