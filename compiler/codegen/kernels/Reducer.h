// Emits a reduction whose type and operator are known only when it runs.
//
// The choice is made around the arithmetic alone, by branches that a whole warp
// takes together. So the loads and stores around it are emitted once and not
// for each type, which keeps a kernel small and quick to build.

#ifndef CCC_COMPILER_CODEGEN_KERNELS_REDUCER_H
#define CCC_COMPILER_CODEGEN_KERNELS_REDUCER_H

#include "compiler/codegen/kernels/Gpu.h"

#include <optional>
#include <string>

namespace ccc::kernels {

/// A reduction at run time.
struct ReductionChoice {
  /// Only a final row divides; the others of an average sum.
  static Int keyFor(const Int &type, const Int &op, const Int &isFinal);

  Int key;
  // These two are read where they are used, to spare registers.
  /// To 32 bits.
  Pointer divisor;
  /// To 64 bits that repeat the factor of a pre-multiplied sum.
  Pointer factor;

  Int isAmong(Gpu &gpu, llvm::ArrayRef<Reduction> reductions) const;
};

/// Among `portableReductions`.
std::vector<Reduction>
reductionsWhere(llvm::function_ref<bool(ElementType, Operator)> isWanted);

/// Emits a reduction that is known now.
class PackArithmetic : public Arithmetic {
public:
  PackArithmetic(Gpu &gpu, Reduction reduction, const Int &divisor);

  Values widenPacks(const Packs &packs);
  /// One widened pack of ReductionChoice::factor.
  Values loadFactors(const Pointer &repeated);
  Packs narrowToPacks(mlir::ValueRange accumulators);
  /// Whether `addPacks` can stand for the whole reduction of two operands.
  static bool addsDirectly(const Gpu &gpu, Reduction reduction);
  Packs addPacks(const Packs &left, const Packs &right);

private:
  Values toBytes(const Packs &packs);
  Packs toPacks(mlir::ValueRange bytes);

  Gpu &gpu;
  uint32_t elementBytes;
};

class Reducer {
public:
  /// `choice` must be among `reductions`.
  Reducer(Gpu &gpu, std::vector<Reduction> reductions, ReductionChoice choice)
      : gpu(gpu), reductions(std::move(reductions)), choice(choice) {}

  /// Reduces `first` with the sources from number 1 up to `sources`. Those
  /// that `isMultiplied` names are first multiplied by the factor.
  Packs reduce(const Packs &first, const Int &sources,
               llvm::function_ref<Packs(const Int &source)> load,
               llvm::function_ref<Int(const Int &source)> isMultiplied);

private:
  using NameOf = llvm::function_ref<std::string(Reduction)>;
  /// Emits `body` once for each distinct name; an empty one means nothing.
  /// `op` replaces the reduction's own.
  void dispatch(NameOf nameOf, llvm::function_ref<void(PackArithmetic &)> body,
                std::optional<Operator> op = std::nullopt);
  void multiply(const PackVariables &packs);
  void save(mlir::ValueRange accumulators);
  Values restore(PackArithmetic &arithmetic, const Packs &like);

  Gpu &gpu;
  std::vector<Reduction> reductions;
  ReductionChoice choice;
  /// The accumulators' bits, in packs. Types differ in how many they use.
  std::optional<PackVariables> saved;
};

} // namespace ccc::kernels

#endif // CCC_COMPILER_CODEGEN_KERNELS_REDUCER_H
