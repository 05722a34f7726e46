// What all calls that communicate share: NCCL's rules for types, empty calls
// and streams, where they differ from ccc's.

#ifndef CCC_INTEGRATIONS_NCCL_CALL_H
#define CCC_INTEGRATIONS_NCCL_CALL_H

#include "integrations/nccl/Group.h"

namespace ccc::nccl {

struct Call {
  /// A buffer that this rank is sure to use, or null if it moves no bytes.
  const void *buffer;
  /// The other one, if it has one.
  const void *other;
  int datatype;
  Comm *comm;
  cccStream_t stream;
  /// Only a reduction has one.
  std::optional<int> op;
  /// Whether it is a collective of no elements, which NCCL drops.
  bool isEmpty = false;
  int root = 0;
  const CallConfig *config = nullptr;
};

/// A call's arguments, as ccc takes them.
struct Checked {
  cccDataType_t type;
  cccRedOp_t op;
  cccComm_t comm;
  cccStream_t stream;
};

Result<cccDataType_t> checkType(int datatype);
/// In a use of the communicator.
Result<Checked> checkCall(const Call &call);

/// Runs `body`, which returns a Status, in a use of `comm`.
template <typename Body>
Status whileUsing(Comm *comm, Body &&body) {
  if (Group &group = Group::ofThisThread(); group.isOpen() || !comm)
    return group.use(comm).and_then([&](cccComm_t) { return body(); });
  if (Status status = comm->enter(); !status)
    return status;
  auto leave = [](Comm *used) { used->leave(); };
  std::unique_ptr<Comm, decltype(leave)> use(comm);
  return body();
}

/// The whole of an exported function. `forward` takes a Checked, and calls ccc.
template <typename Forward>
cccResult_t submit(const char *function, const Call &call, Forward &&forward) {
  return atSubmission(function, [&] {
    return whileUsing(call.comm, [&] {
      return checkCall(call).and_then([&](const Checked &checked) {
        return call.isEmpty ? Status() : check(forward(checked));
      });
    });
  });
}

} // namespace ccc::nccl

#endif // CCC_INTEGRATIONS_NCCL_CALL_H
