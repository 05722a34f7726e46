// Turns MSCCL XML into a schedule file. Nothing here is trusted: the prover
// judges the result like any other schedule.

#ifndef CCC_TOOLS_CCC_IMPORT_TRANSLATE_H
#define CCC_TOOLS_CCC_IMPORT_TRANSLATE_H

#include "tools/ccc/import/Algo.h"

namespace ccc::msccl {

struct Translation {
  std::string text;
  /// Faults of the algorithm, each with its place in the XML.
  std::vector<std::string> warnings;
};

/// A name that schedules, settings and kernels can all use.
std::string toScheduleName(std::string_view text);

/// `name` must be such a name. Fails only if the result is past a limit of the
/// language.
tl::expected<Translation, std::string> translate(const Algo &algo,
                                                 const std::string &name);

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_TRANSLATE_H
