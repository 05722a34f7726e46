#include "tools/ccc/model/Calibration.h"

#include "tools/ccc/Self.h"
#include "tools/ccc/bench/Rank.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace ccc {
namespace {

using model::Curve;
using Words = std::vector<std::string>;

/// An exchange of this length stays in a core's own cache.
constexpr uint64_t kCachedBytes = 256 << 10;
/// Longer ones are no slower for each byte.
constexpr uint64_t kLongestProbe = 32 << 20;
constexpr size_t kProbeRuns = 3;

/// The median time in which two ranks swap messages of each length from `least`
/// to `most`, doubling. No schedule takes part.
Result<std::vector<double>> timeExchanges(uint64_t least, uint64_t most,
                                          const Words &more = {},
                                          const Cpus &cpus = {}) {
  Words words{"bench", "sendrecv",    "--ranks=2", "--json",    "-f2",
              "-b",    concat(least), "-e",        concat(most)};
  words.insert(words.end(), more.begin(), more.end());
  std::vector<std::array<double, kProbeRuns>> runs;
  for (size_t run = 0; run < kProbeRuns; ++run) {
    Result<std::string> output = outputOfSelf(words, cpus);
    if (!output)
      return tl::unexpected(output.error());
    nlohmann::json results = nlohmann::json::parse(*output).at("results");
    runs.resize(results.size());
    for (size_t i = 0; i < runs.size(); ++i)
      runs[i][run] = results[i].at("out_of_place").at("time_us").get<double>();
  }
  std::vector<double> medians;
  for (std::array<double, kProbeRuns> &times : runs) {
    std::ranges::sort(times);
    medians.push_back(times[kProbeRuns / 2] * 1e-6);
  }
  return medians;
}

class Calibrator {
public:
  explicit Calibrator(Scenario &scenario)
      : scenario(scenario), costs(scenario.costs()),
        link(costs.within[static_cast<size_t>(Protocol::Simple)]) {}

  Status run() {
    const model::Target &target = scenario.selector().target();
    return measureCopies(target.crowding())
        .and_then(
            [&] { return target.crowding() > 1 ? measureYield() : Status(); })
        .and_then([&] {
          return target.transport == TransportKind::Tcp ? measureTcp()
                                                        : Status();
        });
  }

private:
  /// Each rank reads its input, writes a link, reads another and writes its
  /// output.
  static double forEachEnd(double seconds, uint64_t bytes) {
    return seconds / double(bytes) / 2;
  }

  Status measureCopies(double crowding) {
    double largest =
        model::Load::of(scenario.collective(), scenario.map().ranks(),
                        scenario.questions().back().blockBytes)
            .bufferBytes *
        crowding;
    uint64_t most = kCachedBytes;
    while (double(2 * most) < largest && most < kLongestProbe)
      most *= 2;
    return timeExchanges(kCachedBytes, most)
        .map([&](const std::vector<double> &seconds) {
          // Each rank has two buffers.
          constexpr size_t kCached =
              std::countr_zero(2 * kCachedBytes / Curve::kLeastBytes);
          auto &local = costs.localByte.points;
          double scale = forEachEnd(seconds.front(), kCachedBytes) /
                         (link.byte + local[kCached]);
          link.byte *= scale;
          costs.oneWayByte *= scale;
          for (size_t i = 0; i <= kCached; ++i)
            local[i] *= scale;
          for (size_t i = kCached + 1; i < Curve::kPoints; ++i) {
            size_t probe = std::min(i - kCached, seconds.size() - 1);
            local[i] = std::max(
                forEachEnd(seconds[probe], kCachedBytes << probe) - link.byte,
                local[i - 1]);
          }
        });
  }

  /// On one thread, each of the two ranks must give way once for an exchange.
  Status measureYield() {
    return timeExchanges(64, 64, {}, {findPhysicalCores().front().front()})
        .map([&](const std::vector<double> &seconds) {
          costs.yield *= seconds.front() / kUsualSharedExchange;
        });
  }

  Status measureTcp() {
    const Words overTcp{"--transport=tcp"};
    return timeExchanges(64, 64, overTcp)
        .and_then([&](const std::vector<double> &seconds) {
          double scale = seconds.front() /
                         (costs.between.latency + 2 * costs.between.message);
          costs.between.latency *= scale;
          costs.between.message *= scale;
          return timeExchanges(kLongTcpBytes, kLongTcpBytes, overTcp);
        })
        .map([&](const std::vector<double> &seconds) {
          double whole = forEachEnd(seconds.front(), kLongTcpBytes);
          costs.between.byte = std::max(
              whole - costs.localByte.at(2 * kLongTcpBytes), whole / 2);
        });
  }

  static constexpr uint64_t kLongTcpBytes = 1 << 20;
  /// On the machine that the built-in costs are from.
  static constexpr double kUsualSharedExchange = 4e-6;

  Scenario &scenario;
  model::Costs &costs;
  model::LinkCosts &link;
};

} // namespace

Status calibrate(Scenario &scenario) {
  bench::DefaultSelection unforced;
  return Calibrator(scenario).run();
}

} // namespace ccc
