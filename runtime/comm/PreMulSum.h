// Pre-multiplied sums: the operators that an application makes, and the pass
// that applies one on the host. One thread at a time may use each class.
//
// A call copies its operator's factor into its arguments. So an operator can be
// destroyed whatever is pending, and no rank ever sees another's handle.

#ifndef CCC_RUNTIME_COMM_PREMULSUM_H
#define CCC_RUNTIME_COMM_PREMULSUM_H

#include "runtime/base/Error.h"
#include "runtime/comm/Call.h"
#include "runtime/engine/Invocation.h"

#include <memory>
#include <span>
#include <vector>

namespace ccc {

class MadeOperators {
public:
  /// The operators of ccc.h are smaller.
  static constexpr uint32_t kFirstHandle = 1 << 16;

  struct Meaning {
    uint32_t datatype;
    /// CallKey::kFactorGiven or CallKey::kFactorOnDevice.
    uint32_t op;
    Factor factor;
  };

  /// Returns the handle.
  uint32_t add(const Meaning &meaning);
  bool remove(uint32_t handle);
  /// Replaces the handle in `key` with what it stands for, and sets `factor`.
  Status resolve(CallKey &key, Factor &factor) const;

private:
  struct Made {
    uint32_t handle;
    Meaning meaning;
  };

  std::vector<Made>::const_iterator find(uint32_t handle) const;

  std::vector<Made> made;
};

/// Multiplies the input before the rows run, so that they only have to sum.
/// What it returns lasts until its next use, which allocates nothing unless the
/// input is longer.
class Premultiplier {
public:
  struct Task {
    const Factor &factor;
    ElementType type;
    const MoverSet &movers;
    const std::byte *input;
  };

  /// Returns where the products are: at `room`, unless that is null.
  const std::byte *apply(const Task &task, uint64_t bytes, std::byte *room);
  /// For an uneven call. `extents` has the input's blocks and then as many of
  /// the output's. It is replaced with one that describes the products.
  const std::byte *apply(const Task &task,
                         std::span<const BlockExtent> &extents);

private:
  std::byte *reserve(uint64_t bytes);

  std::unique_ptr<std::byte[]> products;
  uint64_t capacity = 0;
  std::vector<BlockExtent> packedExtents;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_PREMULSUM_H
