#include "runtime/catalog/Candidate.h"

#include "format/planner/Planner.h"

namespace ccc {

static Result<bool> toResult(const Program &program,
                             const tl::expected<bool, Diagnostic> &verdict) {
  if (verdict)
    return *verdict;
  return makeError(cccInvalidUsage, "cannot tell whether ", program.name,
                   " suits the call: ", verdict.error().str());
}

Candidate Candidate::with(const std::map<std::string, int64_t> &values) const {
  Candidate other(*source, *entry, shape.ranks);
  other.placeOn(shape.nodeOf);
  std::vector<int64_t> &all = other.shape.parameters;
  bool allDefault = true;
  for (const Parameter &parameter : program().parameters) {
    auto given = values.find(parameter.name);
    all.push_back(given == values.end() ? parameter.defaultValue
                                        : given->second);
    allDefault &= all.back() == parameter.defaultValue;
  }
  if (allDefault)
    all.clear();
  return other;
}

std::string Candidate::name() const {
  std::string text = program().name;
  for (size_t i = 0; i < parameters().size(); ++i)
    if (const Parameter &parameter = program().parameters[i];
        parameters()[i] != parameter.defaultValue)
      text += concat(':', parameter.name, '=', parameters()[i]);
  return text;
}

Shape Candidate::shapeFor(uint32_t root, Tuning tuning) const {
  Shape result = shape;
  result.root = root;
  result.tuning = tuning;
  if (!program().usesNodes)
    result.nodeOf.clear();
  return result;
}

Result<bool> Candidate::applies(uint32_t root) const {
  if (auto known = appliesAtRoot.find(root); known != appliesAtRoot.end())
    return known->second;
  shape.root = root;
  Result<bool> verdict = toResult(program(), ccc::applies(program(), shape));
  if (verdict)
    appliesAtRoot[root] = *verdict;
  return verdict;
}

Result<bool> Candidate::prefers(uint32_t root, uint64_t bytes) const {
  shape.root = root;
  return toResult(program(), ccc::prefers(program(), shape, bytes));
}

} // namespace ccc
