#include "runtime/comm/PreMulSum.h"

#include "runtime/base/Spelling.h"
#include "runtime/comm/OperatorApi.h"
#include "runtime/engine/FloatMode.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace ccc {
namespace {

constexpr const char *kCreateOperator = "cccRedOpCreatePreMulSum";
constexpr const char *kDestroyOperator = "cccRedOpDestroy";

Error unknownOperator(std::string_view function, uint32_t handle) {
  return {cccInvalidArgument,
          concat(function, ": op is ", static_cast<int32_t>(handle),
                 ", which is not an operator that was made for this "
                 "communicator, or has been destroyed")};
}

/// The product's mover takes two arrays, so the factor is repeated in one that
/// stays in the first cache.
void multiplyInto(std::byte *products, const Premultiplier::Task &task,
                  BlockExtent block) {
  alignas(64) std::array<std::byte, 4096> factors;
  uint64_t length = std::min<uint64_t>(block.bytes, factors.size());
  uint64_t filled = traitsOf(task.type).bytes;
  std::memcpy(factors.data(), task.factor.data(), filled);
  for (; filled < length; filled *= 2)
    std::memcpy(&factors[filled], factors.data(), filled);

  DefaultFloatMode mode;
  for (uint64_t at = 0; at < block.bytes; at += length) {
    std::array<const std::byte *, 2> sources = {task.input + block.offset + at,
                                                factors.data()};
    std::byte *destination = products + at;
    task.movers.multiply(sources.data(), sources.size(), &destination, 1,
                         std::min(length, block.bytes - at), 1);
  }
}

/// Where the communicator's kernels find `scalar`.
Result<Address> locateScalar(Device *device, const void *scalar) {
  if (!device)
    return makeError(
        cccInvalidArgument, kCreateOperator,
        ": residence is cccScalarDevice, but this rank has no GPU");
  PointerInfo where = device->classify(scalar);
  if (where.kind == MemoryKind::Host ||
      (where.kind == MemoryKind::Device &&
       where.ordinal != device->info().ordinal))
    return makeError(cccInvalidArgument, kCreateOperator,
                     ": residence is cccScalarDevice, but scalar is ",
                     hexadecimal(scalar), ", which ", device->info().name,
                     " cannot read");
  return where.kind == MemoryKind::PinnedHost
             ? where.alias
             : reinterpret_cast<Address>(scalar);
}

Result<MadeOperators::Meaning> describeOperator(Device *device,
                                                const void *scalar,
                                                uint32_t datatype,
                                                uint32_t residence) {
  Result<ElementType> type = checkType(kCreateOperator, datatype);
  if (!type)
    return tl::unexpected(type.error());
  if (residence == cccScalarDevice)
    return locateScalar(device, scalar).map([&](Address address) {
      return MadeOperators::Meaning{
          datatype, CallKey::kFactorOnDevice, {address}};
    });
  if (residence != cccScalarHostImmediate)
    return makeError(cccInvalidArgument, kCreateOperator, ": residence is ",
                     static_cast<int32_t>(residence),
                     ", which is not a cccScalarResidence_t");
  if (device && device->classify(scalar).kind == MemoryKind::Device)
    return makeError(cccInvalidArgument, kCreateOperator,
                     ": residence is cccScalarHostImmediate, but scalar is ",
                     hexadecimal(scalar), ", device memory");
  MadeOperators::Meaning meaning{datatype, CallKey::kFactorGiven, {}};
  std::memcpy(meaning.factor.data(), scalar, traitsOf(*type).bytes);
  return meaning;
}

} // namespace

std::vector<MadeOperators::Made>::const_iterator
MadeOperators::find(uint32_t handle) const {
  return std::ranges::find(made, handle, &Made::handle);
}

uint32_t MadeOperators::add(const Meaning &meaning) {
  // One count for the process, so that a stale handle, or another
  // communicator's, is refused. Relaxed: it only hands out numbers.
  static std::atomic<uint64_t> count{0};
  uint32_t handle = 0;
  do {
    handle = kFirstHandle + count.fetch_add(1, std::memory_order_relaxed) %
                                (cccMaxRedOp - kFirstHandle);
  } while (find(handle) != made.end());
  made.push_back({handle, meaning});
  return handle;
}

bool MadeOperators::remove(uint32_t handle) {
  return std::erase_if(
             made, [&](const Made &each) { return each.handle == handle; }) > 0;
}

Status MadeOperators::resolve(CallKey &key, Factor &factor) const {
  const char *function = functionOf(key.collective);
  auto found = find(key.op);
  if (found == made.end())
    return tl::unexpected(unknownOperator(function, key.op));
  const Meaning &meaning = found->meaning;
  if (key.datatype != meaning.datatype)
    return checkType(function, key.datatype).and_then([&](ElementType type) {
      return Status(
          makeError(cccInvalidArgument, function, ": datatype is ",
                    traitsOf(type).name, ", but op was made for ",
                    traitsOf(*checkType(function, meaning.datatype)).name));
    });
  key.op = meaning.op;
  factor = meaning.factor;
  return {};
}

std::byte *Premultiplier::reserve(uint64_t bytes) {
  if (bytes > capacity) {
    products = std::make_unique_for_overwrite<std::byte[]>(bytes);
    capacity = bytes;
  }
  return products.get();
}

const std::byte *Premultiplier::apply(const Task &task, uint64_t bytes,
                                      std::byte *room) {
  if (!room)
    room = reserve(bytes);
  multiplyInto(room, task, {0, bytes});
  return room;
}

const std::byte *Premultiplier::apply(const Task &task,
                                      std::span<const BlockExtent> &extents) {
  packedExtents.assign(extents.begin(), extents.end());
  size_t blocks = extents.size() / 2;
  uint64_t bytes = 0;
  for (BlockExtent &block : std::span(packedExtents).first(blocks))
    block.offset = std::exchange(bytes, bytes + block.bytes);
  std::byte *room = reserve(bytes);
  for (size_t i = 0; i < blocks; ++i)
    multiplyInto(room + packedExtents[i].offset, task, extents[i]);
  extents = packedExtents;
  return room;
}

} // namespace ccc

cccResult_t cccRedOpCreatePreMulSum(cccRedOp_t *op, const void *scalar,
                                    cccDataType_t datatype,
                                    cccScalarResidence_t residence,
                                    cccComm_t comm) {
  using namespace ccc;
  return withOperatorsOf(
      comm, kCreateOperator, [&](Communicator &communicator) -> Status {
        if (!op || !scalar)
          return tl::unexpected(
              nullArgument(kCreateOperator, op ? "scalar" : "op"));
        DeviceCalls *gpu = communicator.gpu();
        return describeOperator(gpu ? &gpu->device() : nullptr, scalar,
                                bitsOf(datatype), bitsOf(residence))
            .map([&](const MadeOperators::Meaning &meaning) {
              *op = static_cast<cccRedOp_t>(
                  communicator.madeOperators().add(meaning));
            });
      });
}

cccResult_t cccRedOpDestroy(cccRedOp_t op, cccComm_t comm) {
  using namespace ccc;
  return withOperatorsOf(
      comm, kDestroyOperator, [&](Communicator &communicator) -> Status {
        if (!communicator.madeOperators().remove(bitsOf(op)))
          return tl::unexpected(unknownOperator(kDestroyOperator, bitsOf(op)));
        return {};
      });
}
