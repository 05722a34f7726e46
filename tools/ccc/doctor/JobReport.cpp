#include "tools/ccc/doctor/JobReport.h"

#include "format/Rows.h"
#include "format/Text.h"
#include "tools/ccc/model/Format.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace ccc::doctor {
namespace {

using checkup::Communicator;

constexpr size_t kRanksInText = 16, kRanksInVerdict = 4;

struct StateWords {
  const char *name, *phrase;
};
/// By checkup::State.
constexpr std::array<StateWords, 6> kStateWords{
    {{"answered", "is not waiting in this communicator"},
     {"stopped", "is stopped"},
     {"silent", "does not answer: it is stopped, or cut off"},
     {"died", "has died"},
     {"left", "has left"},
     {"absent", "has not come"}}};

const StateWords &wordsFor(const checkup::Rank &rank) {
  return kStateWords[static_cast<size_t>(rank.state)];
}

/// Those that others wait for, and that wait for nobody.
std::set<uint32_t> findCulprits(const Communicator &comm) {
  std::set<uint32_t> culprits;
  for (const checkup::Rank &rank : comm.ranks)
    for (const checkup::Wait &wait : rank.answer.waits)
      for (const checkup::Awaited &awaited : wait.awaited)
        if (comm.ranks[awaited.rank].answer.waits.empty())
          culprits.insert(awaited.rank);
  return culprits;
}

/// Without culprits. Each waits for the next, and the last is the first again.
std::vector<uint32_t> findWaitCycle(const Communicator &comm) {
  auto firstAwaitedBy = [&](uint32_t rank) {
    for (const checkup::Wait &wait : comm.ranks[rank].answer.waits)
      if (!wait.awaited.empty())
        return wait.awaited.front().rank;
    return kNone;
  };
  std::vector<bool> isSeen(comm.ranks.size());
  for (uint32_t start = 0; start < comm.ranks.size(); ++start) {
    std::vector<uint32_t> path;
    uint32_t rank = start;
    for (; rank != kNone && !isSeen[rank]; rank = firstAwaitedBy(rank)) {
      isSeen[rank] = true;
      path.push_back(rank);
    }
    path.erase(path.begin(), std::ranges::find(path, rank));
    if (path.empty())
      continue;
    path.push_back(rank);
    return path;
  }
  return {};
}

std::string verdictOn(const Communicator &comm) {
  if (!comm.failure.empty())
    return "It is broken: " + comm.failure;
  if (!comm.startUp.empty())
    return "It is starting: " + comm.startUp;
  std::vector<std::string> reasons;
  std::set<uint32_t> culprits = findCulprits(comm);
  for (uint32_t rank : culprits)
    if (reasons.size() < kRanksInVerdict)
      reasons.push_back(concat(comm.ranks[rank].description, ", which ",
                               wordsFor(comm.ranks[rank]).phrase));
  if (culprits.size() > reasons.size())
    reasons.push_back(
        concat("and ", culprits.size() - reasons.size(), " more"));
  if (!reasons.empty())
    return "It is held up by " + joined(reasons, "; ");
  if (std::vector<uint32_t> cycle = findWaitCycle(comm); !cycle.empty())
    return "Ranks wait for each other: " + joined(cycle, " -> ");
  bool waits = std::ranges::any_of(comm.ranks, [](const checkup::Rank &rank) {
    return !rank.answer.waits.empty();
  });
  return waits ? "Ranks wait for messages from any rank"
               : "No rank has been waiting for long";
}

/// Equal calls in a row make one line.
std::string callsAsText(std::span<const checkup::Call> calls) {
  std::string text;
  while (!calls.empty()) {
    size_t equal = 1;
    while (equal < calls.size() && calls[equal].text == calls.front().text)
      ++equal;
    text += concat("    call #", calls.front().number,
                   equal == 1 ? "" : concat(" to #", calls[equal - 1].number),
                   ": ", calls.front().text, '\n');
    calls = calls.subspan(equal);
  }
  return text;
}

std::string rankAsText(const checkup::Rank &rank) {
  std::string text = concat(
      "  ", rank.description,
      rank.answer.waits.empty() ? concat(' ', wordsFor(rank).phrase) : "", '\n',
      callsAsText(rank.answer.lastCalls));
  for (const checkup::Wait &wait : rank.answer.waits) {
    text +=
        concat("    has waited ",
               formatted("%.1f", static_cast<double>(wait.milliseconds) / 1e3),
               " s in ", wait.activity,
               wait.schedule.empty() ? "" : ", schedule ", wait.schedule, '\n');
    for (const checkup::Awaited &awaited : wait.awaited)
      text += concat("      ", awaited.relation, " rank ", awaited.rank,
                     awaited.place.empty() ? "" : " at ", awaited.place, '\n');
  }
  return text;
}

std::string ranksAsText(const Communicator &comm) {
  std::set<uint32_t> shown;
  auto show = [&](uint32_t rank) {
    if (shown.size() < kRanksInText && rank < comm.ranks.size())
      shown.insert(rank);
  };
  std::ranges::for_each(comm.ownRanks, show);
  std::ranges::for_each(findCulprits(comm), show);
  for (uint32_t rank = 0; rank < kRanksInText; ++rank)
    show(rank);
  std::string text = joined(
      shown, "", [&](uint32_t rank) { return rankAsText(comm.ranks[rank]); });
  if (shown.size() < comm.ranks.size())
    text += concat("  --json lists the other ",
                   comm.ranks.size() - shown.size(), '\n');
  return text;
}

nlohmann::ordered_json rankAsJson(const checkup::Rank &rank) {
  using Json = nlohmann::ordered_json;
  Json calls = Json::array(), waits = Json::array();
  for (const checkup::Call &call : rank.answer.lastCalls)
    calls.push_back({{"number", call.number}, {"call", call.text}});
  for (const checkup::Wait &wait : rank.answer.waits) {
    Json awaited = Json::array();
    for (const checkup::Awaited &peer : wait.awaited)
      awaited.push_back({{"rank", peer.rank},
                         {"relation", peer.relation},
                         {"source", peer.place}});
    waits.push_back({{"activity", wait.activity},
                     {"schedule", wait.schedule},
                     {"milliseconds", wait.milliseconds},
                     {"awaited", awaited}});
  }
  return {{"description", rank.description},
          {"state", wordsFor(rank).name},
          {"last_calls", calls},
          {"waits", waits}};
}

} // namespace

std::string jobAsText(const JobReport &report) {
  return joined(report, "\n", [](const Communicator &comm) {
    return concat("A communicator of ", counted(comm.ranks.size(), "rank"),
                  ", asked through rank ", commaSeparated(comm.ownRanks), ":\n",
                  comm.startUp.empty() ? ranksAsText(comm) : "",
                  verdictOn(comm), ".\n");
  });
}

std::string jobAsJson(const JobReport &report) {
  using Json = nlohmann::ordered_json;
  Json comms = Json::array();
  for (const Communicator &comm : report) {
    Json ranks = Json::array();
    for (const checkup::Rank &rank : comm.ranks)
      ranks.push_back(rankAsJson(rank));
    comms.push_back({{"own_ranks", comm.ownRanks},
                     {"verdict", verdictOn(comm)},
                     {"held_up_by", findCulprits(comm)},
                     {"ranks", ranks}});
  }
  return Json{{"communicators", comms}}.dump(2, ' ', false,
                                             Json::error_handler_t::replace) +
         '\n';
}

} // namespace ccc::doctor
