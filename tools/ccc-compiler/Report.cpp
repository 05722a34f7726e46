#include "tools/ccc-compiler/Report.h"

#include "compiler/driver/Sweep.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace ccc {

using Json = nlohmann::ordered_json;

static void print(const Json &report) {
  std::cout << report.dump(2, ' ', false, Json::error_handler_t::replace)
            << '\n';
}

static Json toJson(const SourceLocation &at, const std::string &message) {
  if (at.line == 0)
    return {{"message", message}};
  return {{"message", message},
          {"file", at.file},
          {"line", at.line},
          {"column", at.column}};
}

static Json toJson(const Diagnostic &diagnostic) {
  Json result = toJson(diagnostic.location, diagnostic.message);
  result["notes"] = Json::array();
  for (const Diagnostic::Note &note : diagnostic.notes)
    result["notes"].push_back(toJson(note.location, note.message));
  return result;
}

namespace {
struct Coverage {
  explicit Coverage(const Schedule &schedule) {
    for (const ProvenShape &proof : schedule.proofs) {
      if (ranks.empty() || ranks.back() != proof.shape.ranks)
        ranks.push_back(proof.shape.ranks);
      depth = std::max(depth, proof.depth);
      window = std::max(window, proof.window);
      if (proof.shape.tuning.slices == 1)
        unslicedDepth = std::max(unslicedDepth, proof.depth);
    }
  }

  std::vector<uint32_t> ranks;
  uint32_t depth = 1;
  uint32_t unslicedDepth = 1;
  uint32_t window = 1;
};
} // namespace

static Json toJson(const Verdict &verdict) {
  const Program &program = verdict.schedule.program;
  Json result = {{"name", program.name},
                 {"collective", traitsOf(program.collective).name},
                 {"proven", !verdict.refutation}};
  if (verdict.refutation) {
    result["refutation"] = toJson(verdict.refutation->diagnostic);
    result["refutation"].update({{"check", nameOf(verdict.refutation->check)},
                                 {"ranks", verdict.failingRanks},
                                 {"rank", verdict.refutation->rank}});
    return result;
  }
  Coverage coverage(verdict.schedule);
  result.update({{"ranks", coverage.ranks},
                 {"shapes", verdict.schedule.proofs.size()},
                 {"in_place", program.worksInPlace &&
                                  !traitsOf(program.collective).pairsDiffer()},
                 {"reproducible", verdict.schedule.reproducible},
                 {"ordered", verdict.schedule.ordered},
                 {"depth", coverage.depth},
                 {"window", coverage.window}});
  if (verdict.warning)
    result["warning"] = toJson(*verdict.warning);
  if (verdict.unequalBits)
    result["unequal_bits"] = toJson(*verdict.unequalBits);
  if (verdict.stagesInPlace)
    result["stages_in_place"] = toJson(*verdict.stagesInPlace);
  if (verdict.stagesOutOfPlace)
    result["stages_out_of_place"] = toJson(*verdict.stagesOutOfPlace);
  return result;
}

static std::string describeProof(const Schedule &schedule) {
  Coverage coverage(schedule);
  return concat('@', schedule.program.name, ": proven for ",
                formatRankCounts(coverage.ranks),
                coverage.ranks.back() == 1 ? " rank (" : " ranks (",
                counted(schedule.proofs.size(), "shape"), "); links need ",
                counted(coverage.unslicedDepth, "slot"),
                coverage.depth > coverage.unslicedDepth
                    ? concat(", or ", coverage.depth, " when pipelined")
                    : "",
                "; the pool's window is ", counted(coverage.window, "step"),
                schedule.reproducible ? "; its sums are reproducible" : "",
                schedule.program.keepsOrderFor.empty()
                    ? ""
                    : "; it keeps its operands in order",
                schedule.program.allowsUnequalBits
                    ? "; its ranks may get unequal bits"
                    : "");
}

static Json toJson(const OwnOperator &own) {
  Json fields = Json::array();
  for (ElementType field : own.fields)
    fields.push_back(traitsOf(field).name);
  return {
      {"name", own.name}, {"fields", fields}, {"commutative", own.commutative}};
}

void Report::error(const Diagnostic &diagnostic) const {
  if (json)
    print({{"proven", false}, {"error", toJson(diagnostic)}});
  else
    std::cerr << sources.render(diagnostic, "error");
}

void Report::verdicts(const std::vector<Verdict> &all,
                      const std::vector<Formula> &formulas,
                      bool listProven) const {
  if (json) {
    Json report = {{"proven", true}, {"schedules", Json::array()}};
    for (const Verdict &verdict : all) {
      report["schedules"].push_back(toJson(verdict));
      if (verdict.refutation)
        report["proven"] = false;
    }
    for (const Formula &formula : formulas)
      report["operators"].push_back(toJson(formula.declared));
    return print(report);
  }
  for (const Formula &formula : formulas)
    if (const OwnOperator &own = formula.declared; listProven)
      std::cout << '@' << own.name << ": an operator on "
                << own.describeFields()
                << (own.commutative ? ", commutative" : ", not commutative")
                << '\n'
                << std::flush;
  for (const Verdict &verdict : all) {
    for (const auto &warning : {verdict.unequalBits, verdict.warning})
      if (warning)
        std::cerr << sources.render(*warning, "warning");
    for (const auto &staging :
         {verdict.stagesInPlace, verdict.stagesOutOfPlace})
      if (staging && !verdict.refutation)
        std::cerr << sources.render(*staging, "note");
    if (verdict.refutation)
      std::cerr << sources.render(verdict.refutation->diagnostic, "error");
    else if (listProven)
      std::cout << describeProof(verdict.schedule) << '\n' << std::flush;
  }
}

} // namespace ccc
