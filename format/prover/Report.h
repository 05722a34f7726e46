// Words a refutation: the shape that it holds for, and where and when a rank
// did something. Nothing here is fast; it runs only once a check has failed.

#ifndef CCC_FORMAT_PROVER_REPORT_H
#define CCC_FORMAT_PROVER_REPORT_H

#include "format/planner/Planner.h"
#include "format/prover/Subject.h"

#include <map>
#include <span>
#include <string>

namespace ccc::prover {

inline constexpr SiteId kScheduleSite = 0;

class Report {
public:
  Report(const Subject &subject, Check check, uint32_t rank,
         Placement placement = Placement::OutOfPlace);

  /// `clause` follows the shape: "with 3 ranks, <clause>".
  Report &error(SiteId site, std::string_view clause);
  Report &error(Spot spot, std::string_view clause);
  /// Takes a planner's error as the clause.
  Report &adopt(const Diagnostic &diagnostic);

  Report &note(std::string message);
  Report &note(SiteId site, std::string message);
  Report &note(Spot spot, std::string message);
  /// "rank 2 <did> here, in step 1 (%k = 2)".
  Report &noteDeed(Spot spot, std::string_view did);
  /// For the spots that `error` and `note` were not given.
  Evidence &evidence() { return refutation.evidence; }
  /// The latest note is about `spot`.
  Report &pinNote(Spot spot);

  /// "in step 1 of lane up (%k = 2)".
  std::string when(Spot spot);
  /// "step 1 of lane up".
  std::string nameOfStep(uint32_t rank, uint32_t lane, uint32_t step) const;
  /// A rank's last step: its site, and "after step 3".
  std::pair<SiteId, std::string> endOf(uint32_t rank) const;

  Refutation finish();

private:
  SiteId siteOf(Spot spot) const;
  std::string loopVariables(Spot spot);

  const Subject &subject;
  Placement placement;
  Refutation refutation;
  std::map<uint32_t, PlanTrace> traces;
};

/// The proof would need more than `limit` of `unit`.
Refutation pastLimit(const Subject &subject, uint64_t limit,
                     std::string_view unit);

/// "rank 3", "ranks 0, 1, 2" or "ranks 0-5, 7". They must be ascending.
std::string nameOfRanks(std::span<const uint32_t> ranks);

/// "to rank 2" or "from rank 2". Ports have no names in a plan, and the source
/// line shows which is meant.
std::string nameOfWay(const LinkEnd &link);

} // namespace ccc::prover

#endif // CCC_FORMAT_PROVER_REPORT_H
