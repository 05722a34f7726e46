// Z3, loaded only when a search needs it.

#ifndef CCC_TOOLS_CCC_SYNTH_SOLVER_H
#define CCC_TOOLS_CCC_SYNTH_SOLVER_H

#include "tools/ccc/synth/Progress.h"

#include <vector>

namespace ccc::synth {

enum class Existence : uint8_t { Exists, DoesNotExist, Unknown };

struct Answer {
  Existence existence = Existence::Unknown;
  /// If a solution exists, that of each variable.
  std::vector<bool> values;
};

/// Boolean variables, numbered from 1. A negative number is a negation.
class Formula {
public:
  using Literal = int32_t;
  struct Weighted {
    Literal literal;
    int64_t weight;

    auto operator<=>(const Weighted &) const = default;
  };

  Literal addVariable() { return ++count; }
  void requireAny(const std::vector<Literal> &literals);
  void requireAtMost(const std::vector<Weighted> &terms, int64_t most);

  Literal variables() const { return count; }
  /// In SMT-LIB 2.
  std::string text() const;

private:
  Literal count = 0;
  std::string assertions;
};

class Solver {
public:
  /// An empty `library` means wherever the system has it.
  static Result<Solver> load(const std::string &library);

  /// Unknown after `seconds`, or once the progress is over.
  Result<Answer> solve(const Formula &formula, double seconds,
                       Progress &progress) const;

private:
  /// "sat" and the values as digits, "unsat", or what went wrong.
  std::string evaluate(const Formula &formula) const;

  // Z3's C interface, in which these have never changed.
  void *(*makeConfig)() = nullptr;
  void *(*makeContext)(void *config) = nullptr;
  void (*setErrorHandler)(void *context, void *handler) = nullptr;
  const char *(*evaluateText)(void *context, const char *text) = nullptr;
};

} // namespace ccc::synth

#endif // CCC_TOOLS_CCC_SYNTH_SOLVER_H
