// Joins the link ends of all plans into links.

#ifndef CCC_FORMAT_PROVER_LINKS_H
#define CCC_FORMAT_PROVER_LINKS_H

#include "format/prover/Subject.h"

namespace ccc::prover {

struct Links {
  struct End {
    /// The one lane that uses it, or kNone.
    uint32_t lane = kNone;
    /// In one tile.
    uint32_t messages = 0;
  };
  struct Link {
    End sender, receiver;
  };

  std::vector<Link> all;
  /// For each rank and each entry of its Plan::links, an index into `all`.
  std::vector<std::vector<uint32_t>> ofRank;
};

/// Checks that each link has one lane at each end, and as many receives as
/// sends.
tl::expected<Links, Refutation> joinLinks(const Subject &subject);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_LINKS_H
