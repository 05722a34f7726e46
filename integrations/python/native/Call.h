// One call of ccc.h as a value, so that Python can describe any group at once.

#ifndef CCC_INTEGRATIONS_PYTHON_NATIVE_CALL_H
#define CCC_INTEGRATIONS_PYTHON_NATIVE_CALL_H

#include "runtime/include/ccc.h"

#include <tl/expected.hpp>

#include <array>
#include <string>
#include <vector>

namespace ccc::python {

struct Error {
  cccResult_t code;
  std::string message;
};
template <typename T>
using Result = tl::expected<T, Error>;
using Status = Result<void>;

/// For the result of this thread's last call of ccc.h.
Status statusOf(cccResult_t result);

#define CCC_PYTHON_FUNCTIONS(X)                                                \
  X(AllReduce)                                                                 \
  X(Reduce)                                                                    \
  X(Broadcast)                                                                 \
  X(AllGather)                                                                 \
  X(ReduceScatter)                                                             \
  X(AlltoAll)                                                                  \
  X(Gather)                                                                    \
  X(Scatter)                                                                   \
  X(Barrier)                                                                   \
  X(AllGatherv)                                                                \
  X(ReduceScatterv)                                                            \
  X(Gatherv)                                                                   \
  X(Scatterv) X(AlltoAllv) X(Send) X(Recv) X(SendTagged) X(RecvTagged)

enum class Function : uint8_t {
#define CCC_ENUMERATOR(name) name,
  CCC_PYTHON_FUNCTIONS(CCC_ENUMERATOR)
#undef CCC_ENUMERATOR
      End
};

/// Operators that stand for a pre-multiplied sum, by where the factor lies.
constexpr int kPreMulByHost = -1, kPreMulByDevice = -2;

struct Call {
  Function function = Function::Barrier;
  const void *input = nullptr;
  void *output = nullptr;
  size_t count = 0;
  int datatype = cccUint8;
  int op = cccSum;
  /// Or the root.
  int peer = 0;
  int tag = 0;
  const void *factor = nullptr;
  /// Counts and displacements of the input, and then of the output. Each is
  /// empty or has an entry for every rank.
  std::array<std::vector<size_t>, 4> tables;

  bool isCollective() const { return function < Function::Send; }
  bool isReceive() const {
    return function == Function::Recv || function == Function::RecvTagged;
  }
};

/// Only a tagged receive uses `envelope`.
Status issue(const Call &call, cccComm_t comm, cccStream_t stream,
             cccEnvelope_t *envelope);

} // namespace ccc::python

#endif // CCC_INTEGRATIONS_PYTHON_NATIVE_CALL_H
