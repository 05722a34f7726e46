// The values that selection binds, where a setting or a rule may fix some.

#ifndef CCC_RUNTIME_CATALOG_KNOBS_H
#define CCC_RUNTIME_CATALOG_KNOBS_H

#include "runtime/base/Settings.h"

namespace ccc {

/// The cost model picks those that are empty.
struct Knobs {
  std::optional<Protocol> protocol;
  std::optional<uint32_t> slices;
  std::optional<uint32_t> channels;
  std::optional<uint32_t> sliceKibibytes;

  static Knobs of(const Settings &settings) {
    return {settings.protocol, settings.slices, settings.channels,
            settings.sliceKibibytes};
  }
  /// These, and where they are empty the others.
  Knobs over(const Knobs &others) const {
    return {protocol ? protocol : others.protocol,
            slices ? slices : others.slices,
            channels ? channels : others.channels,
            sliceKibibytes ? sliceKibibytes : others.sliceKibibytes};
  }
  auto operator<=>(const Knobs &) const = default;
};

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_KNOBS_H
