// A bundle that is ready to run: decoded, with its movers loaded. Each is made
// once, never changes and lives as long as the process, so any thread may use
// it.

#ifndef CCC_RUNTIME_CATALOG_LOADEDBUNDLE_H
#define CCC_RUNTIME_CATALOG_LOADEDBUNDLE_H

#include "format/Bundle.h"
#include "runtime/base/Error.h"
#include "runtime/catalog/LoadedOperator.h"
#include "runtime/catalog/MoverLibrary.h"

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

class LoadedBundle {
public:
  /// In both, `highestTarget` is as for MoverLibrary::load. Files with equal
  /// checksums give the same object.
  static Result<const LoadedBundle *> fromFile(const std::string &path,
                                               std::string_view highestTarget);
  static Result<const LoadedBundle *> builtin(std::string_view highestTarget);

  /// It borrows the movers that it lacks from `lender`, unless that is null.
  LoadedBundle(std::string_view name, std::shared_ptr<const Bundle> bundle,
               std::unique_ptr<MoverLibrary> library,
               const LoadedBundle *lender, std::vector<LoadedOperator> own);
  LoadedBundle(const LoadedBundle &) = delete;

  /// For messages: the path that it was first read from.
  const std::string &name() const { return origin; }
  const std::vector<Schedule> &schedules() const { return bundle->schedules; }
  /// With those for GPUs, which the built-in bundle decodes at the first call.
  Result<std::span<const CodeObject>> codeObjects() const;
  uint64_t checksum() const { return bundle->checksum; }
  std::string_view target() const { return library->target(); }

  const MoverSet &copyMovers() const { return copies; }
  /// `type` must have `op`.
  const Result<MoverSet> &movers(ElementType type, Operator op) const {
    return reductions[indexOf(type, op)];
  }
  /// A bundle whose general kernel has every operator: this one unless it is
  /// too old, or else the built-in one.
  Result<const LoadedBundle *> withEveryOperator() const;
  /// Likewise, one whose kernel has every operator and the wire types.
  Result<const LoadedBundle *> withWireTypes() const;
  std::span<const LoadedOperator> operators() const { return ownOperators; }

private:
  static size_t indexOf(ElementType type, Operator op) {
    return static_cast<size_t>(type) * kOperatorNames.size() +
           static_cast<size_t>(op);
  }

  std::string origin;
  std::shared_ptr<const Bundle> bundle;
  std::unique_ptr<MoverLibrary> library;
  const LoadedBundle *lender;
  MoverSet copies;
  std::vector<Result<MoverSet>> reductions;
  std::vector<LoadedOperator> ownOperators;
  bool hasEveryOperator = true;
};

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_LOADEDBUNDLE_H
