// LLVM's optimiser and code generator for one processor. A backend and the
// modules given to it belong to one thread at a time.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_BACKEND_H
#define CCC_COMPILER_CODEGEN_TARGETS_BACKEND_H

#include "compiler/codegen/targets/CodeForm.h"

#include <tl/expected.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace ccc {

inline constexpr std::string_view kHostTriple = "x86_64-unknown-linux-gnu";

/// In LLVM's spelling.
struct Processor {
  std::string_view triple;
  std::string_view name;
  std::string_view features;
};

class Backend {
public:
  static tl::expected<Backend, std::string> create(const Processor &processor);
  Backend(Backend &&) noexcept;
  ~Backend();

  /// `pipeline` is written as for `opt -passes`.
  tl::expected<void, std::string> optimise(llvm::Module &module,
                                           std::string_view pipeline);
  /// A binary is an object that is not yet linked. The module is used up.
  tl::expected<std::string, std::string> emit(llvm::Module &module,
                                              CodeForm form);

private:
  explicit Backend(llvm::TargetMachine *machine);
  void adopt(llvm::Module &module) const;

  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_BACKEND_H
