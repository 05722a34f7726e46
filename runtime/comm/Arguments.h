// Checks of a call's arguments. They are local and have no side effects. Each
// error names the function, the argument and its value.

#ifndef CCC_RUNTIME_COMM_ARGUMENTS_H
#define CCC_RUNTIME_COMM_ARGUMENTS_H

#include "runtime/base/Error.h"
#include "runtime/comm/Call.h"
#include "runtime/engine/Transfers.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace ccc {

/// No object is larger, and sums of two such lengths do not wrap.
inline constexpr uint64_t kMostBufferBytes = PTRDIFF_MAX;

template <typename... Pieces>
tl::unexpected<Error> invalidArgument(std::string_view function,
                                      const Pieces &...pieces) {
  return makeError(cccInvalidArgument, function, ": ", pieces...);
}

/// "cccAllReduce".
const char *functionOf(Collective collective);
/// "cccSend" or "cccRecv".
const char *functionOf(Direction direction);

Status checkLength(std::string_view function, std::string_view argument,
                   uint64_t count, const BufferElement &element,
                   uint32_t blocks);
Status checkPointer(std::string_view function, std::string_view argument,
                    const void *pointer, uint64_t bytes,
                    const BufferElement &element);
Result<ElementType> checkType(std::string_view function, uint32_t datatype);
Result<Signature> checkSignature(const CallKey &key, uint32_t ranks,
                                 OwnOperators operators);

/// What one signature asks of one rank's pointers, in a form quick to test.
class BufferRules {
public:
  BufferRules() = default;
  BufferRules(const Signature &signature, uint32_t rank, uint32_t ranks);

  /// 0 if this rank does not use the buffer.
  uint64_t inputBytes() const { return inputLength; }
  uint64_t outputBytes() const { return outputLength; }

  /// Drops the pointers that this rank does not use.
  CallBuffers used(CallBuffers buffers) const {
    return {inputLength ? buffers.input : nullptr,
            outputLength ? buffers.output : nullptr, buffers.factor};
  }
  /// This and the next two take the result of `used`.
  bool overlap(CallBuffers buffers) const {
    return address(buffers.input) < address(buffers.output) + outputLength &&
           address(buffers.output) < address(buffers.input) + inputLength;
  }
  bool allow(CallBuffers buffers) const {
    uintptr_t input = address(buffers.input);
    uintptr_t output = address(buffers.output);
    if ((input | output) & alignmentMask)
      return false;
    if ((!input && inputLength) || (!output && outputLength))
      return false;
    return input - output == inPlaceDistance || !overlap(buffers);
  }
  /// Why `allow` is false.
  Error explain(const Signature &signature, CallBuffers buffers) const;

private:
  static uintptr_t address(const std::byte *pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
  }

  uint64_t inputLength = 0;
  uint64_t outputLength = 0;
  /// The input's address less the output's, in place.
  uintptr_t inPlaceDistance = 0;
  uintptr_t alignmentMask = 0;
};

struct TransferArguments {
  Direction direction = Direction::Send;
  const void *buffer = nullptr;
  uint64_t count = 0;
  uint32_t datatype = 0;
  int32_t peer = 0;
  /// Only a tagged message has one.
  std::optional<int32_t> tag;
};

const char *functionOf(const TransferArguments &arguments);

/// The transfer's `argumentHash` is its ElementType. CCC_ANY_RANK becomes
/// kNone.
Result<Transfer> checkTransfer(const TransferArguments &arguments,
                               uint32_t ranks);
/// A rank's sends to itself must pair up with its receives, in order.
Status checkSelfTransfers(std::span<const Transfer> transfers, uint32_t rank);
/// "8 f32 elements (32 bytes)", where `type` is such an `argumentHash`.
std::string describeLength(uint64_t bytes, uint32_t type);

Error nullArgument(std::string_view function, std::string_view argument);

/// "allreduce of 8 f32, sum", "broadcast of 4 u8, root 2, device memory".
std::string describeCall(const Signature &signature);

} // namespace ccc

#endif // CCC_RUNTIME_COMM_ARGUMENTS_H
