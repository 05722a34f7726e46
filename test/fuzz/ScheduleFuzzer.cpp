// A schedule's way through the compiler: parser, verifiers, passes and
// bytecode, and then one proof.

#include "compiler/driver/Frontend.h"
#include "format/planner/Planner.h"
#include "format/prover/Prover.h"
#include "test/fuzz/Target.h"

#include <algorithm>

namespace ccc::fuzz {
namespace {

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != text.npos;
}

/// The fuzzer must open no file but the project's schedules.
bool mayImportOtherFiles(std::string_view text) {
  return mentions(text, "import") &&
         (mentions(text, "\"/") || mentions(text, "/..") ||
          mentions(text, "\\"));
}

std::vector<std::string> importFolders() {
  std::vector<std::string> folders = {CCC_SOURCE_DIR "/schedules"};
  for (const CollectiveTraits &traits : kCollectives)
    folders.push_back(concat(folders.front(), '/', traits.name));
  return folders;
}

tl::expected<std::vector<Schedule>, Diagnostic> compile(std::string_view text,
                                                        Sources &sources) {
  return sources.add(CCC_SOURCE_DIR "/schedules/fuzzed/s.mlir", text)
      .and_then([&](const SourceFile *file) {
        return ParsedFile::parse(*file, sources);
      })
      .and_then([&](const ParsedFile &parsed) {
        return parsed.lower(text.size() % 4 ? Optimisations{}
                                            : Optimisations::none(),
                            /*print=*/text.size() % 3 == 0);
      })
      .map([](ParsedFile::Lowered lowered) {
        return std::move(lowered.schedules);
      });
}

} // namespace

std::vector<std::string> makeSeeds() {
  constexpr std::string_view kBetweenCases = "// -----";
  std::vector<std::string> seeds;
  for (const char *folder :
       {"schedules", "examples", "test/lit", "test/gpu", "test/fuzz"})
    for (const std::string &path : listFiles(folder, ".mlir")) {
      std::string text = contentsOf(path);
      seeds.emplace_back();
      for (std::string_view rest = text; !rest.empty();) {
        std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.starts_with(kBetweenCases))
          seeds.emplace_back();
        // Mutations should not fall on comments.
        line = line.substr(0, line.find("//"));
        if (size_t start = line.find_first_not_of(' '); start != line.npos)
          seeds.back().append(line.substr(start)) += '\n';
      }
    }
  return seeds;
}

bool feed(std::string_view input) {
  if (mayImportOtherFiles(input))
    return false;
  Sources sources(importFolders());
  auto explain = [&](const Diagnostic &diagnostic) {
    require(!diagnostic.message.empty() &&
                !diagnostic.message.starts_with("internal error") &&
                !sources.render(diagnostic, "error").empty(),
            "a refusal to give its cause");
  };
  auto schedules = compile(input, sources).map_error([&](Diagnostic error) {
    explain(error);
    return error;
  });
  if (!schedules)
    return false;
  const Shape shape{.ranks = 3, .nodeOf = {0, 0, 1}};
  for (const Schedule &schedule : *schedules) {
    const Program &program = schedule.program;
    require(verify(program) && verify(schedule.proxy.value()),
            "the compiler to emit what the loader accepts");
    if (!applies(program, shape).value_or(false))
      continue;
    // A larger one takes seconds under the sanitizers, and shows nothing new.
    if (auto plan = makePlan(program, shape, 0, 0);
        !plan || plan->rows.size() > 2000 || plan->parts > 2000)
      continue;
    if (auto proof = prove(program, schedule.proxy, shape); !proof)
      explain(proof.error().diagnostic);
  }
  return true;
}

} // namespace ccc::fuzz
