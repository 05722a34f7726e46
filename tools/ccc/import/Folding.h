// Writes lanes as text. Ranks whose lane differs only in its numbers share that
// text, and steps whose numbers advance evenly become a loop.

#ifndef CCC_TOOLS_CCC_IMPORT_FOLDING_H
#define CCC_TOOLS_CCC_IMPORT_FOLDING_H

#include "tools/ccc/import/Formulas.h"
#include "tools/ccc/import/Lanes.h"

namespace ccc::msccl {

/// Statements, and the ranks that run them.
struct Passage {
  RankList ranks;
  /// Whole lines, not indented.
  std::string text;
};

/// Every lane, in order of their ids.
std::vector<Passage> foldLanes(const Algo &algo, const Lanes &lanes,
                               Formulas &formulas);
/// Lanes::copies, as steps outside all lanes.
std::vector<Passage> foldCopies(const Algo &algo, const Lanes &lanes,
                                Formulas &formulas);

/// `head { body }`, on lines of their own.
std::string enclose(std::string_view head, std::string_view body);

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_FOLDING_H
