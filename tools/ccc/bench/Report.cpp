#include "tools/ccc/bench/Report.h"

#include "format/Text.h"
#include "tools/ccc/draw/Output.h"
#include "tools/ccc/plot/Plot.h"

#include <nlohmann/json.hpp>

#include <cinttypes>
#include <cstdio>
#include <set>

namespace ccc::bench {
namespace {

using Json = nlohmann::ordered_json;

/// In GB/s, of 10^9 bytes.
double algorithmBandwidth(const Options &options, const Case &test,
                          const Measurement &measured) {
  auto bytes = static_cast<double>(options.bytesOf(test));
  return measured.seconds > 0 ? bytes / measured.seconds * 1e-9 : 0;
}

std::string typeOf(const Options &options, const Case &test) {
  return std::string(options.movesData() ? traitsOf(test.type).name : "none");
}

std::string operatorOf(const Options &options, const Case &test) {
  return std::string(options.reduces() ? nameOf(test.op) : "none");
}

int rootOf(const Options &options) {
  return options.rooted() ? static_cast<int>(options.given.root) : -1;
}

void printColumns(const Options &options, const Case &test,
                  const std::optional<Measurement> &measured) {
  if (!measured) {
    std::printf(" %9s %7s %7s %6s", "N/A", "N/A", "N/A", "N/A");
    return;
  }
  double microseconds = measured->seconds * 1e6;
  double algbw = algorithmBandwidth(options, test, *measured);
  std::printf(" %9.*f %7.2f %7.2f %6s", microseconds < 1000 ? 2 : 0,
              microseconds, algbw, algbw * busFactor(options),
              options.movesData() ? concat(measured->wrong).c_str() : "N/A");
}

/// One name, or "a/b" if the two placements differ.
std::string describe(const Outcome &outcome, std::string Measurement::*field) {
  auto text = [field](const Measurement &measured) {
    return (measured.*field).empty() ? "-" : measured.*field;
  };
  std::string first = text(outcome.outOfPlace);
  if (!outcome.inPlace || text(*outcome.inPlace) == first)
    return first;
  return concat(first, '/', text(*outcome.inPlace));
}

Json toJson(const Options &options, const Case &test,
            const Measurement &measured) {
  double algbw = algorithmBandwidth(options, test, measured);
  Json fields = {
      {"time_us", measured.seconds * 1e6},   {"algbw", algbw},
      {"busbw", algbw * busFactor(options)}, {"wrong", measured.wrong},
      {"iterations", measured.iterations},   {"schedule", measured.schedule},
      {"protocol", measured.protocol},       {"slices", measured.slices},
      {"channels", measured.channels}};
  if (!options.isOnHost())
    fields["kernel"] = measured.kernel;
  return fields;
}

std::string describePlace(const Options &options, const Spread &spread) {
  std::string nodes = counted(spread.nodes, "node");
  if (options.given.launched)
    return concat(nodes, ", over ", spread.transport);
  std::string place =
      options.isOnHost() ? "this machine" : counted(options.gpus.size(), "GPU");
  if (spread.nodes > 1)
    place += concat(", as ", nodes, " over ", spread.transport);
  return place;
}

void printPlace(const Options &options, const Spread &spread) {
  const Arguments &given = options.given;
  std::printf("# ccc bench %s: %s on %s\n", std::string(options.name()).c_str(),
              counted(given.ranks, "rank").c_str(),
              describePlace(options, spread).c_str());
  for (const std::string &gpu : options.gpus)
    std::printf("#   %s%s\n", given.launched ? "rank 0: " : "", gpu.c_str());
  if (given.batch > 1 || given.grouped)
    std::printf("# Times are for one call in a %s of %" PRIu32 ".\n",
                given.grouped ? "group" : "batch", given.batch);
  if (std::optional<ElementType> wire = options.cases.front().wire)
    std::printf("# The wire carries %s; sizes and bandwidths are of f32\n",
                std::string(traitsOf(*wire).name).c_str());
  if (given.graph)
    std::puts("# Calls are replayed from a graph.");
  if (given.registers)
    std::puts("# Buffers are registered.");
  if (isEmulated(given.device))
    std::puts("# The times are emulated: they say nothing about a GPU.");
  std::puts("#");
}

} // namespace

double busFactor(const Options &options) {
  double ranks = options.given.ranks;
  if (!options.collective ||
      (options.rooted() && options.inputBlocks() == options.outputBlocks()))
    return 1;
  return (options.collective == Collective::AllReduce ? 2 : 1) * (ranks - 1) /
         ranks;
}

void printHeader(const Options &options, const Spread &spread) {
  printPlace(options, spread);
  std::printf("#%43s %22s %30s\n", "", "out-of-place", "in-place");
  std::printf("# %10s %11s %6s %6s %5s", "size", "count", "type", "redop",
              "root");
  for (int placement = 0; placement < 2; ++placement)
    std::printf(" %9s %7s %7s %6s", "time", "algbw", "busbw", "#wrong");
  std::printf("  %-8s  %s\n", "protocol", "schedule");
  std::printf("# %10s %11s %19s", "(B)", "(elements)", "");
  std::printf(" %9s %7s %7s %6s", "(us)", "(GB/s)", "(GB/s)", "");
  std::printf(" %9s %7s %7s\n", "(us)", "(GB/s)", "(GB/s)");
}

void printLine(const Options &options, const Outcome &outcome) {
  const Case &test = outcome.test;
  std::printf("%12" PRIu64 " %11" PRIu64 " %6s %6s %5d", options.bytesOf(test),
              test.count, typeOf(options, test).c_str(),
              operatorOf(options, test).c_str(), rootOf(options));
  printColumns(options, test, outcome.outOfPlace);
  printColumns(options, test, outcome.inPlace);
  std::printf("  %-8s  %s\n", describe(outcome, &Measurement::protocol).c_str(),
              describe(outcome, &Measurement::schedule).c_str());
  std::fflush(stdout);
}

void printFooter(const Options &options, const std::vector<Outcome> &outcomes) {
  if (!options.movesData())
    return;
  uint64_t wrong = 0, measurements = 0;
  double total = 0;
  for (const Outcome &outcome : outcomes) {
    wrong += outcome.wrong();
    total += algorithmBandwidth(options, outcome.test, outcome.outOfPlace);
    if (outcome.inPlace)
      total += algorithmBandwidth(options, outcome.test, *outcome.inPlace);
    measurements += outcome.inPlace ? 2 : 1;
  }
  std::printf("# Wrong elements    : %" PRIu64 " %s\n", wrong,
              wrong == 0 ? "OK" : "FAILED");
  std::printf("# Avg bus bandwidth : %.2f GB/s\n",
              total * busFactor(options) / static_cast<double>(measurements));
}

static std::string reportAsJson(const Options &options, const Spread &spread,
                                const std::vector<Outcome> &outcomes) {
  Json results = Json::array();
  uint64_t wrong = 0;
  for (const Outcome &outcome : outcomes) {
    const Case &test = outcome.test;
    wrong += outcome.wrong();
    results.push_back(
        {{"size", options.bytesOf(test)},
         {"count", test.count},
         {"type", typeOf(options, test)},
         {"wire", test.wire ? std::string(traitsOf(*test.wire).name)
                            : typeOf(options, test)},
         {"redop", operatorOf(options, test)},
         {"root", rootOf(options)},
         {"out_of_place", toJson(options, test, outcome.outOfPlace)},
         {"in_place",
          outcome.inPlace ? toJson(options, test, *outcome.inPlace) : Json()}});
  }
  Json document = {{"collective", options.name()},
                   {"ranks", options.given.ranks},
                   {"nodes", spread.nodes},
                   {"transport", spread.transport},
                   {"device", options.given.device},
                   {"gpus", options.gpus},
                   {"emulated", isEmulated(options.given.device)},
                   {"batch", options.given.batch},
                   {"group", options.given.grouped},
                   {"wrong", wrong},
                   {"results", results}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace);
}

void printJson(const Options &options, const Spread &spread,
               const std::vector<Outcome> &outcomes) {
  std::puts(reportAsJson(options, spread, outcomes).c_str());
}

tl::expected<void, std::string> checkPlot(const Options &options) {
  const std::string &path = options.given.plot;
  if (path.empty())
    return {};
  std::set<std::pair<ElementType, Operator>> curves;
  for (const Case &test : options.cases)
    curves.emplace(test.type, test.op);
  if (options.largestBytes() == 0)
    return tl::unexpected<std::string>("--plot needs a size above 0");
  if (curves.size() > plot::kMostCurves)
    return tl::unexpected(concat("--plot holds at most ", plot::kMostCurves,
                                 " pairs of a type and an operator; found ",
                                 curves.size()));
  std::error_code absent;
  if (path == "-" || std::filesystem::is_directory(path, absent) ||
      draw::overwritesAny(path, options.given.bundles))
    return tl::unexpected("--plot needs a file of its own; found " + path);
  // Under a launcher, the folder need only be where rank 0 is.
  std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (!options.given.launched && !folder.empty() &&
      !std::filesystem::is_directory(folder, absent))
    return tl::unexpected(
        concat("--plot: there is no folder ", folder.string()));
  return {};
}

tl::expected<void, std::string>
writePlot(const Options &options, const Spread &spread,
          const std::vector<Outcome> &outcomes) {
  std::vector<plot::Chart> charts;
  return plot::addReport(charts, reportAsJson(options, spread, outcomes))
      .and_then([&] {
        return writeFileAtomically(options.given.plot,
                                   plot::drawCharts(charts));
      });
}

} // namespace ccc::bench
