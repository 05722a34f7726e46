#include "tools/ccc/synth/Solver.h"

#include "tools/ccc/synth/Apart.h"

#include <dlfcn.h>

namespace ccc::synth {
namespace {

std::string spellLiteral(Formula::Literal literal) {
  return literal > 0 ? concat(" v", literal) : concat(" (not v", -literal, ')');
}

} // namespace

void Formula::requireAny(const std::vector<Literal> &literals) {
  assertions +=
      concat("(assert (or false", joined(literals, "", spellLiteral), "))\n");
}

void Formula::requireAtMost(const std::vector<Weighted> &terms, int64_t most) {
  if (most < 0)
    return requireAny({});
  std::string weights, literals;
  int64_t all = 0;
  for (auto [literal, weight] : terms) {
    weights += concat(' ', weight);
    literals += spellLiteral(literal);
    all += weight;
  }
  if (all > most)
    assertions +=
        concat("(assert ((_ pble ", most, weights, ')', literals, "))\n");
}

std::string Formula::text() const {
  // This logic selects the SAT solver, which counts without encoding sums.
  std::string text = "(set-logic QF_FD)\n";
  for (Literal variable = 1; variable <= count; ++variable)
    text += concat("(declare-const v", variable, " Bool)\n");
  return concat(text, assertions, "(check-sat)\n");
}

Result<Solver> Solver::load(const std::string &library) {
  std::vector<std::string> names{library};
  if (library.empty())
    names = {"libz3.so.4", "libz3.so"};
  void *handle = nullptr;
  for (const std::string &name : names)
    if (!handle)
      handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  Solver solver;
  auto find = [&]<typename Function>(Function &function, const char *name) {
    return (function = reinterpret_cast<Function>(dlsym(handle, name)));
  };
  if (handle && find(solver.makeConfig, "Z3_mk_config") &&
      find(solver.makeContext, "Z3_mk_context") &&
      find(solver.setErrorHandler, "Z3_set_error_handler") &&
      find(solver.evaluateText, "Z3_eval_smtlib2_string"))
    return solver;
  return makeError(cccSystemError,
                   "the search for latency needs Z3: ", dlerror(),
                   "; install the package libz3-4, or name a libz3.so with "
                   "--z3");
}

std::string Solver::evaluate(const Formula &formula) const {
  void *context = makeContext(makeConfig());
  setErrorHandler(context, nullptr);
  std::string reply = evaluateText(context, formula.text().c_str());
  reply.erase(reply.find_last_not_of('\n') + 1);
  if (reply != "sat")
    return reply;
  std::string request = "(get-value (";
  for (Formula::Literal variable = 1; variable <= formula.variables();)
    request += spellLiteral(variable++);
  // Each comes as "(v1 true)" or "(v1 false)".
  for (char letter :
       std::string_view(evaluateText(context, concat(request, "))").c_str())))
    if (letter == 't' || letter == 'f')
      reply += letter == 't' ? '1' : '0';
  return reply;
}

Result<Answer> Solver::solve(const Formula &formula, double seconds,
                             Progress &progress) const {
  auto outcome =
      runApart("Z3", [&] { return evaluate(formula); }, seconds, progress);
  if (!outcome)
    return tl::unexpected(outcome.error());
  const std::optional<std::string> &reply = *outcome;
  if (!reply || *reply == "unknown")
    return Answer{};
  if (*reply == "unsat")
    return Answer{Existence::DoesNotExist};
  constexpr std::string_view kSat = "sat";
  if (!reply->starts_with(kSat) ||
      reply->size() != kSat.size() + formula.variables()) {
    constexpr size_t kLongestQuote = 200;
    return makeError(cccSystemError, "Z3 said ",
                     reply->substr(0, kLongestQuote));
  }
  Answer answer{Existence::Exists, {false}};
  for (char digit : reply->substr(kSat.size()))
    answer.values.push_back(digit == '1');
  return answer;
}

} // namespace ccc::synth
