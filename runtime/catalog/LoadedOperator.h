// An operator of a loaded bundle. It lives as long as the process.

#ifndef CCC_RUNTIME_CATALOG_LOADEDOPERATOR_H
#define CCC_RUNTIME_CATALOG_LOADEDOPERATOR_H

#include "format/OwnOperator.h"
#include "runtime/engine/MoverSet.h"

#include <span>

namespace ccc {

class LoadedBundle;

struct LoadedOperator : OwnOperator {
  /// Between the operators of ccc.h and the pre-multiplied sums.
  static constexpr uint32_t kFirstHandle = 1 << 10, kEndOfHandles = 1 << 16;
  /// In all the bundles of a communicator.
  static constexpr uint32_t kMostInCommunicator = 256;

  /// Its cccRedOp_t, which no other operator of the process has.
  uint32_t handle = 0;
  const LoadedBundle *bundle = nullptr;
  /// In Bundle::operators.
  uint32_t position = 0;
  MoverSet movers;
  /// For messages: "f32", or "(f32, i32)".
  std::string elementName;
};

/// Those of a communicator's bundles, in order. Its ranks have the same
/// bundles, so a position here means the same to all.
using OwnOperators = std::span<const LoadedOperator *const>;

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_LOADEDOPERATOR_H
