// A schedule to be drawn. `ccc` links no MLIR, so for a source file
// `ccc-compiler` makes one and hands it over as bytes.

#ifndef CCC_TOOLS_CCC_DRAW_EXHIBIT_H
#define CCC_TOOLS_CCC_DRAW_EXHIBIT_H

#include "format/Bundle.h"

#include <span>

namespace ccc::draw {

struct Exhibit {
  Schedule schedule;
  std::vector<SourceFile> sources;
  /// The shape that the compiler has refuted it for, and has reported.
  std::optional<Shape> failingShape;
};

/// A bundle without code or proofs, which nothing can run.
std::string encodeExhibit(Exhibit exhibit);
tl::expected<Exhibit, std::string> decodeExhibit(std::string_view bytes);

/// Whether it is called NAME or NAME_<its collective>, in any case.
bool answersTo(const Program &program, std::string_view name);
/// The index of the one that `name` means; without a name, of the first.
tl::expected<size_t, std::string>
chooseProgram(std::span<const Program *const> programs, std::string_view name);

} // namespace ccc::draw

#endif // CCC_TOOLS_CCC_DRAW_EXHIBIT_H
