// Writes a forest as a schedule file: its trees in a comment, and then each
// rank's rows, one to a line.

#ifndef CCC_TOOLS_CCC_SYNTH_LISTING_H
#define CCC_TOOLS_CCC_SYNTH_LISTING_H

#include "tools/ccc/synth/Layout.h"

namespace ccc::synth {

struct Heading {
  std::string name;
  /// Paragraphs for the comment at the top. They may hold any bytes.
  std::vector<std::string> remarks;
};

// A broadcast has a forest for each root, all with as many parts. The other
// collectives have one.

/// One lane, with a step for each of a forest's.
std::string listInSteps(const Problem &problem, std::span<const Forest> forests,
                        const Heading &heading);

/// In lanes, so that tiles follow each other through the trees and no wire
/// waits. Each rank must arrive one step after its parent.
std::string listInLanes(const Problem &problem, std::span<const Forest> forests,
                        const Heading &heading, const Layout &layout);

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_LISTING_H
