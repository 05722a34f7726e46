// A bundle's host movers, loaded into this process. A library does not change
// once loaded, so any thread may use it. Its movers are valid while it lives;
// the bundle need not outlive it.

#ifndef CCC_RUNTIME_CATALOG_MOVERLIBRARY_H
#define CCC_RUNTIME_CATALOG_MOVERLIBRARY_H

#include "format/Bundle.h"
#include "format/Element.h"
#include "runtime/base/Error.h"
#include "runtime/engine/MoverSet.h"

#include <memory>
#include <string_view>
#include <vector>

namespace ccc {

/// The kHostTargets that this CPU and its kernel can run, in ascending order.
std::vector<std::string_view> supportedHostTargets();

class MoverLibrary {
public:
  /// Loads the best of the bundle's code objects that this machine can run.
  /// `highestTarget`, unless empty, is one of kHostTargets and caps the choice.
  static Result<std::unique_ptr<MoverLibrary>>
  load(const Bundle &bundle, std::string_view highestTarget = {});

  MoverLibrary(const MoverLibrary &) = delete;
  MoverLibrary &operator=(const MoverLibrary &) = delete;
  ~MoverLibrary();

  /// Looks symbols up, so keep the result. `type` must have `op`. Fails if the
  /// bundle was compiled without reductions, or before either existed.
  Result<MoverSet> movers(ElementType type, Operator op) const;
  /// For an entry of Bundle::operators.
  Result<MoverSet> ownMovers(size_t position) const;
  /// Null if the bundle was compiled without reductions, or before wire types.
  Converter converter(ElementType from, ElementType to) const;
  /// For collectives that do not reduce: only `copy` is set.
  MoverSet copyMovers() const { return copies; }
  /// One of kHostTargets.
  std::string_view target() const { return targetName; }

private:
  class SharedObject;

  MoverLibrary();

  std::unique_ptr<SharedObject> object;
  std::string_view targetName;
  MoverSet copies;
};

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_MOVERLIBRARY_H
