// From a schedule file to programs. This is all of the driver that sees MLIR.

#ifndef CCC_COMPILER_DRIVER_FRONTEND_H
#define CCC_COMPILER_DRIVER_FRONTEND_H

#include "compiler/dialect/Formula.h"
#include "compiler/driver/Sources.h"
#include "compiler/passes/Optimisations.h"
#include "format/Bundle.h"

#include <memory>
#include <string>
#include <vector>

namespace ccc {

/// A file and all that it imports, parsed and verified.
class ParsedFile {
public:
  struct Lowered {
    /// One for each of the file's own public algorithms, in order, as yet
    /// without proofs.
    std::vector<Schedule> schedules;
    /// The same, in the `plan` dialect.
    std::vector<std::string> plans;
  };

  /// `sources` must outlive the result.
  static tl::expected<ParsedFile, Diagnostic> parse(const SourceFile &file,
                                                    Sources &sources);
  ParsedFile(ParsedFile &&) noexcept;
  ~ParsedFile();

  /// Its own operators. Imports bring none.
  const std::vector<Formula> &formulas() const;
  /// Any thread may call it. The plans are empty unless `print`.
  tl::expected<Lowered, Diagnostic> lower(const Optimisations &optimisations,
                                          bool print = false) const;

private:
  struct State;
  explicit ParsedFile(Sources &sources);

  std::unique_ptr<State> state;
};

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_FRONTEND_H
