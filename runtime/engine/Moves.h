// Which mover a row calls, for RowRunner and ShortRun alike.

#ifndef CCC_RUNTIME_ENGINE_MOVES_H
#define CCC_RUNTIME_ENGINE_MOVES_H

#include "runtime/engine/BoundPlan.h"
#include "runtime/engine/MoverSet.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define CCC_UNDER_TSAN
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void __tsan_read_range(void *address, size_t bytes);
extern "C" void __tsan_write_range(void *address, size_t bytes);
// NOLINTEND(readability-identifier-naming)
#endif
#endif

namespace ccc {

/// Movers are not instrumented, so ThreadSanitizer is told what they touch.
inline void announce([[maybe_unused]] std::span<std::byte *const> sources,
                     [[maybe_unused]] std::span<std::byte *const> destinations,
                     [[maybe_unused]] uint64_t bytes) {
#ifdef CCC_UNDER_TSAN
  for (std::byte *source : sources)
    __tsan_read_range(source, bytes);
  for (std::byte *destination : destinations)
    __tsan_write_range(destination, bytes);
#endif
}

inline bool onlyCopies(const BoundRow &row) {
  return row.sourceCount == 1 && !row.final;
}

inline auto moversFor(const BoundRow &row) {
  return onlyCopies(row) ? &MoverSet::copy
         : row.final     ? &MoverSet::finish
                         : &MoverSet::reduce;
}

inline MoverShape shapeFor(const BoundRow &row, uint32_t destinationCount) {
  if (!(onlyCopies(row) || row.sourceCount == 2) || destinationCount > 2)
    return MoverShape::General;
  return destinationCount == 2 ? MoverShape::Double : MoverShape::Single;
}

/// The counts of receives, sends and local operands that get code of their own:
/// those of rings, and of any schedule on two ranks.
template <typename Visit>
void forEachCommonRow(Visit visit) {
  visit.template operator()<0, 0, 2>();
  visit.template operator()<0, 1, 1>();
  visit.template operator()<0, 1, 2>();
  visit.template operator()<1, 0, 1>();
  visit.template operator()<1, 0, 2>();
  visit.template operator()<1, 1, 1>();
  visit.template operator()<1, 1, 2>();
}

} // namespace ccc

#endif // CCC_RUNTIME_ENGINE_MOVES_H
