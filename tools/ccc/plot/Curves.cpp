#include "tools/ccc/plot/Curves.h"

#include "format/Text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <set>

namespace ccc::plot {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char *kBoundName = "the links' bound";

/// It throws what the JSON library does, and std::range_error.
class ReportReader {
public:
  ReportReader(std::vector<Chart> &charts, const Json &report,
               const std::string &label, std::string &place)
      : charts(charts), report(report), label(label), place(place) {}

  void read() {
    if (report.contains("cells"))
      readComparison();
    else if (report.contains("simulated"))
      readSimulation();
    else
      readBench();
    if (!hasPoints)
      throw std::range_error("it has no size above 0 to plot");
  }

private:
  static std::string textOf(const Json &object, const char *key) {
    return object.at(key).get<std::string>();
  }

  static double checked(const Json &value, const char *what) {
    auto number = value.get<double>();
    if (number != 0 && (number < 1e-9 || number > 1e18))
      throw std::range_error(concat(value.dump(), " is no ", what));
    return number;
  }

  template <typename Item, typename Key>
  static Item &findOrAdd(std::vector<Item> &items, Key key,
                         const std::string &name, size_t most,
                         std::string_view what) {
    if (auto found = std::ranges::find(items, name, key); found != items.end())
      return *found;
    if (items.size() == most)
      throw std::range_error(concat("a plot holds at most ", most, ' ', what));
    return items.emplace_back(Item{name});
  }

  void add(const Json &ofCollective, const std::string &name, const Json &size,
           const Json &microseconds, const Json &busBandwidth = {}) {
    double bytes = checked(size, "size");
    Point point{checked(microseconds, "time") * 1e-6};
    if (!busBandwidth.is_null())
      point.busBandwidth = checked(busBandwidth, "bandwidth");
    if (bytes < 1 || point.seconds == 0)
      return;
    Chart &chart = findOrAdd(charts, &Chart::collective,
                             textOf(ofCollective, "collective"), kMostCharts,
                             "collectives");
    std::string prefix = label.empty() ? "" : label + ": ";
    if (!std::ranges::count(chart.jobs, prefix + job))
      chart.jobs.push_back(prefix + job);
    Curve &curve = findOrAdd(
        chart.curves, &Curve::name,
        concat(prefix, name, caveat.empty() ? "" : concat(" (", caveat, ')')),
        kMostCurves, "curves of a collective");
    curve.isEstimate = !caveat.empty();
    curve.isBound = name == kBoundName;
    curve.points[bytes] = point;
    if (curve.points.size() > kMostPoints)
      throw std::range_error(
          concat("a plot holds at most ", kMostPoints, " sizes of a curve"));
    hasPoints = true;
  }

  void forEachOf(const char *list,
                 const std::function<void(const Json &)> &read) {
    for (size_t i = 0; const Json &entry : report.at(list)) {
      place = concat(list, '[', i++, "]: ");
      read(entry);
    }
    place.clear();
  }

  std::string ranks() const {
    return counted(report.at("ranks").get<uint32_t>(), "rank");
  }

  void readBench() {
    auto kindOf = [](const Json &result) {
      std::string op = textOf(result, "redop");
      return textOf(result, "type") + (op == "none" ? "" : ' ' + op);
    };
    std::set<std::string> kinds;
    forEachOf("results",
              [&](const Json &result) { kinds.insert(kindOf(result)); });
    caveat = report.value("emulated", false) ? "emulated" : "";
    job = concat(ranks(), " on ", counted(report.value("nodes", 1U), "node"),
                 ", over ", report.value("transport", "shm"),
                 "; buffers: ", textOf(report, "device"),
                 kinds.size() == 1 ? "; " + *kinds.begin() : "",
                 caveat.empty() ? "; measured"
                                : "; emulated, which says nothing about a GPU",
                 report.value("wrong", 0.0) > 0 ? "; WRONG RESULTS" : "");
    forEachOf("results", [&](const Json &result) {
      auto addPlacement = [&](const char *key, const std::string &name) {
        if (const Json &measured = result.at(key); !measured.is_null())
          add(report, name, result.at("size"), measured.at("time_us"),
              measured.at("busbw"));
      };
      addPlacement("out_of_place",
                   kinds.size() > 1 ? kindOf(result) : "out of place");
      if (kinds.size() == 1 && label.empty())
        addPlacement("in_place", "in place");
    });
  }

  void readSimulation() {
    caveat = "simulated";
    job = textOf(report, "job") + "; simulated, not measured";
    forEachOf("results", [&](const Json &result) {
      const Json &time = result.at("time_us"), &bound = result.at("bound_us");
      add(report, "ccc", result.at("size"), time, result.at("busbw"));
      if (label.empty() && bound.get<double>() > 0)
        add(report, kBoundName, result.at("size"), bound,
            result.at("busbw").get<double>() * time.get<double>() /
                bound.get<double>());
    });
  }

  void readComparison() {
    job = concat("float32 on ", ranks(), ", over ",
                 report.value("transport", "shm"), "; measured, medians");
    for (const auto &peer : report.at("versions").items())
      job += concat("; ", peer.key(), ' ', peer.value().get<std::string>());
    forEachOf("cells", [&](const Json &cell) {
      const Json &times = cell.at("median_us");
      // First, so that it has one colour in all plots.
      add(cell, "ccc", cell.at("size"), times.at("ccc"));
      for (const auto &time : times.items())
        add(cell, time.key(), cell.at("size"), time.value());
    });
  }

  std::vector<Chart> &charts;
  const Json &report;
  const std::string &label;
  /// The entry that is being read, for an error's message.
  std::string &place;
  std::string job, caveat;
  bool hasPoints = false;
};

/// What follows "[json.exception.out_of_range.403] ".
std::string_view reasonOf(const Json::exception &error) {
  std::string_view text = error.what();
  return text.substr(std::min(text.find("] ") + 2, text.size()));
}

} // namespace

tl::expected<void, std::string> addReport(std::vector<Chart> &charts,
                                          std::string_view json,
                                          const std::string &label) {
  constexpr int kDeepest = 16;
  std::string place;
  try {
    Json report = Json::parse(json, [](int depth, Json::parse_event_t, Json &) {
      if (depth > kDeepest)
        throw std::range_error("it nests too deeply to be a report");
      return true;
    });
    ReportReader(charts, report, label, place).read();
    return {};
  } catch (const Json::parse_error &error) {
    return tl::unexpected(concat("it is not JSON: ", reasonOf(error)));
  } catch (const Json::exception &error) {
    return tl::unexpected(
        concat("it is not what --json prints in `ccc bench`, `ccc simulate` or "
               "`scripts/compare`: ",
               place, reasonOf(error)));
  } catch (const std::range_error &error) {
    return tl::unexpected(place + error.what());
  }
}

} // namespace ccc::plot
