// What the functions of ccc.h that make or find operators share.

#ifndef CCC_RUNTIME_COMM_OPERATORAPI_H
#define CCC_RUNTIME_COMM_OPERATORAPI_H

#include "runtime/comm/Boundary.h"
#include "runtime/comm/Handle.h"

namespace ccc {

/// Operators are this rank's own, so a broken communicator still has them.
template <typename Body>
cccResult_t withOperatorsOf(cccComm_t comm, const char *function, Body body) {
  return atBoundary([&]() -> Status {
    if (!comm)
      return tl::unexpected(nullArgument(function, "comm"));
    cccComm::Visit visit(*comm);
    if (!visit.get())
      return tl::unexpected(visit.refusal());
    return body(*visit.get());
  });
}

} // namespace ccc

#endif // CCC_RUNTIME_COMM_OPERATORAPI_H
