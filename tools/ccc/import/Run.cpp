#include "tools/ccc/import/Run.h"

#include "format/Files.h"
#include "tools/ccc/Command.h"
#include "tools/ccc/import/Translate.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <filesystem>

namespace ccc {
namespace {

struct Imported {
  std::string name;
  msccl::Algo algo;
  msccl::Translation schedule;
};

tl::expected<Imported, std::string> importFile(const ImportOptions &options) {
  msccl::ReadOptions given{msccl::parseMscclCollective(options.collective),
                           options.root};
  if (!given.collective && !options.collective.empty())
    return tl::unexpected(concat("--collective: MSCCL XML cannot describe '",
                                 options.collective,
                                 "'; see `ccc import --help`"));
  std::string name = msccl::toScheduleName(
      options.name.empty() ? std::filesystem::path(options.file).stem().string()
                           : options.name);
  if (!options.name.empty() && name != options.name)
    return tl::unexpected(
        concat("--name takes small letters, digits and '_', such as ", name));
  if (std::error_code absent;
      std::filesystem::equivalent(options.file, options.output, absent))
    return tl::unexpected(options.output + " is the XML file itself");

  auto algo = readFile(options.file, msccl::kMostXmlBytes)
                  .and_then([&](const std::string &xml) {
                    return msccl::readAlgo(xml, options.file, given);
                  });
  if (!algo)
    return tl::unexpected(algo.error());
  return msccl::translate(*algo, name).map([&](msccl::Translation schedule) {
    return Imported{name, std::move(*algo), std::move(schedule)};
  });
}

std::string dumpImportReport(const nlohmann::ordered_json &report) {
  return report.dump(2, ' ', false,
                     nlohmann::ordered_json::error_handler_t::replace) +
         '\n';
}

std::string describeImport(const Imported &imported,
                           const ImportOptions &options) {
  const auto &[name, algo, schedule] = imported;
  std::string_view collective = traitsOf(algo.collective).name;
  auto lines = static_cast<uint64_t>(std::ranges::count(schedule.text, '\n'));
  if (!options.json)
    return concat('@', name, ": ", collective, " on ",
                  counted(algo.ranks(), "rank"), "; ",
                  counted(algo.steps.size(), "step"), " became ",
                  counted(lines, "line"), " of ", options.output,
                  ", which `ccc check` can now judge\n");
  return dumpImportReport(
      {{"imported", true},
       {"name", name},
       {"collective", collective},
       {"ranks", algo.ranks()},
       {"chunks", algo.parts},
       {"in_place", algo.inPlace},
       {"out_of_place", algo.outOfPlace},
       {"min_bytes", algo.leastBytes},
       {"max_bytes", algo.mostBytes == 0
                         ? nlohmann::ordered_json()
                         : nlohmann::ordered_json(algo.mostBytes)},
       {"steps", algo.steps.size()},
       {"lines", lines},
       {"warnings", schedule.warnings}});
}

int printImportResult(const std::string &text, int status) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF)
    return reportError(kExitFailure, "cannot write to stdout");
  return status;
}

} // namespace

int runImport(const ImportOptions &options) {
  bool toStdout = options.output.empty() || options.output == "-";
  if (toStdout && options.json)
    return reportError(kExitUsage, "--json needs stdout, so it needs -o");
  auto refuse = [&](const std::string &why) {
    if (!options.json)
      return reportError(kExitUsage, why);
    return printImportResult(
        dumpImportReport({{"imported", false}, {"error", why}}), kExitUsage);
  };
  auto imported = importFile(options);
  if (!imported)
    return refuse(imported.error());
  const msccl::Translation &schedule = imported->schedule;
  if (!options.json)
    for (const std::string &warning : schedule.warnings)
      std::fprintf(stderr, "ccc: warning: %s\n", warning.c_str());
  if (toStdout)
    return printImportResult(schedule.text, kExitSuccess);
  if (auto written = writeFileAtomically(options.output, schedule.text);
      !written)
    return refuse(written.error());
  return printImportResult(describeImport(*imported, options), kExitSuccess);
}

} // namespace ccc
