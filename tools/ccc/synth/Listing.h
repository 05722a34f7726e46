// Writes a forest as a schedule file: its trees in a comment, and then each
// rank's rows, one to a line.

#ifndef CCC_TOOLS_CCC_SYNTH_LISTING_H
#define CCC_TOOLS_CCC_SYNTH_LISTING_H

#include "tools/ccc/synth/Forest.h"

namespace ccc::synth {

struct Heading {
  std::string name;
  /// Paragraphs for the comment at the top. They may hold any bytes.
  std::vector<std::string> remarks;
};

/// One lane, with a step for each of the forest's.
std::string listInSteps(const Problem &problem, const Forest &forest,
                        const Heading &heading);

/// A lane for each depth, so that tiles follow each other through the trees and
/// no wire waits. If there are more depths than `mostLanes`, neighbours share a
/// lane. Each rank must arrive one step after its parent.
std::string listInLanes(const Problem &problem, const Forest &forest,
                        const Heading &heading, uint32_t mostLanes);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_LISTING_H
