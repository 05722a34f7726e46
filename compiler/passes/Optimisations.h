// Which of the passes that a plan is right without should run.

#ifndef CCC_COMPILER_PASSES_OPTIMISATIONS_H
#define CCC_COMPILER_PASSES_OPTIMISATIONS_H

#include "format/Limits.h"

namespace ccc {

struct Optimisations {
  bool fuse = true;
  /// The chunking pass's `max-width`.
  unsigned maxWidth = limits::kWidth;
  bool pipeline = true;
  bool channels = true;
  bool protocols = true;

  /// Just what the author wrote. It can be proven, but not run.
  static Optimisations none() { return {false, 0, false, false, false}; }
};

} // namespace ccc

#endif // CCC_COMPILER_PASSES_OPTIMISATIONS_H
