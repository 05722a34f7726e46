// Finds by measurement what runs one collective fastest at each size. The first
// round times every schedule that the cost model does not rule out; the second
// varies the tuning of the best; the others time the leaders again, since one
// timing is noisy.

#ifndef CCC_TOOLS_CCC_MODEL_CONTEST_H
#define CCC_TOOLS_CCC_MODEL_CONTEST_H

#include "runtime/catalog/TuningFile.h"
#include "tools/ccc/model/Trials.h"

#include <functional>
#include <map>

namespace ccc {

class Contest {
public:
  using Run = std::function<Trials::Outcomes(const Contestant &, SizeSet)>;
  /// From 0 to 1.
  using Progress = std::function<void(double)>;

  /// `sizes` rise, and are those of the larger buffer. `favourites` has the
  /// cost model's schedule for each, which stays unless it is clearly beaten.
  Contest(std::vector<uint64_t> sizes, std::vector<std::string> favourites,
          const Scope &scope)
      : sizes(std::move(sizes)), favourites(std::move(favourites)),
        scope(scope), incumbents(this->sizes.size()),
        times(this->sizes.size()) {}

  /// `entrants` has the sizes for each schedule.
  std::optional<bench::Failure> hold(std::map<Contestant, SizeSet> entrants,
                                     const Run &run, const Progress &progress);
  /// Each reaches halfway to the next size. Those that would be equal are one.
  std::vector<Rule> rules() const;

private:
  using Heat = std::map<Contestant, SizeSet>;

  void record(const Contestant &entrant, SizeSet which,
              std::span<const bench::Outcome> outcomes);
  /// By their median times, and at most so many.
  std::vector<Contestant> leaders(size_t size, size_t most) const;
  std::vector<Contestant> variationsOf(const Contestant &contestant,
                                       uint64_t bytes) const;
  Heat nextHeat(size_t round) const;
  std::optional<Contestant> winnerAt(size_t size) const;

  std::vector<uint64_t> sizes;
  std::vector<std::string> favourites;
  Scope scope;
  /// For each size, the favourite as it first ran.
  std::vector<std::optional<Contestant>> incumbents;
  /// For each size, in seconds.
  std::vector<std::map<Contestant, std::vector<double>>> times;
};

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_CONTEST_H
