#include "format/prover/Links.h"

#include "format/prover/Report.h"

#include <algorithm>

namespace ccc::prover {

static bool sends(const LinkEnd &end) {
  return end.direction == Direction::Send;
}

/// Equal for the two ends of a link. Ranks fit in 16 bits.
static uint64_t keyOf(uint32_t rank, const LinkEnd &end) {
  uint64_t sender = sends(end) ? rank : end.peer;
  uint64_t receiver = sends(end) ? end.peer : rank;
  return sender << 48 | receiver << 32 | uint64_t{end.port} << 8 |
         static_cast<uint64_t>(end.protocol);
}

static Links numberLinks(const Subject &subject) {
  Links links;
  links.ofRank.resize(subject.ranks());
  std::vector<std::pair<uint64_t, uint32_t *>> ends;
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank) {
    const std::vector<LinkEnd> &own = subject.plans[rank].links;
    links.ofRank[rank].resize(own.size());
    for (size_t i = 0; i < own.size(); ++i)
      ends.emplace_back(keyOf(rank, own[i]), &links.ofRank[rank][i]);
  }
  std::ranges::sort(ends, {}, [](const auto &end) { return end.first; });
  for (size_t i = 0; i < ends.size(); ++i) {
    if (i == 0 || ends[i].first != ends[i - 1].first)
      links.all.emplace_back();
    *ends[i].second = links.all.size() - 1;
  }
  return links;
}

/// Calls `visit(spot, lane, link)` for each message that a rank sends or
/// receives, where `link` indexes its Plan::links.
template <typename Visit>
static void forEachMessage(const Subject &subject, uint32_t rank,
                           Visit &&visit) {
  const Plan &plan = subject.plans[rank];
  for (uint32_t lane = 0; lane < plan.lanes.size(); ++lane)
    for (const Step &step : plan.lanes[lane].steps)
      for (uint32_t index = step.rows.first; index < step.rows.end(); ++index) {
        const Row &row = plan.rows[index];
        if (!subject.runs(rank, row))
          continue;
        for (Range operands : {row.sources, row.destinations})
          for (uint32_t i = operands.first; i < operands.end(); ++i)
            if (plan.operands[i].isLink())
              visit(Spot{rank, index, i}, lane, plan.operands[i].link);
      }
}

static std::vector<Spot> usesOf(const Subject &subject, uint32_t rank,
                                const LinkEnd &end) {
  std::vector<Spot> uses;
  forEachMessage(subject, rank, [&](Spot spot, uint32_t, uint32_t link) {
    if (subject.plans[rank].links[link] == end)
      uses.push_back(spot);
  });
  return uses;
}

static Refutation sharedByLanes(const Subject &subject, Spot second,
                                const LinkEnd &end) {
  std::string_view verb = sends(end) ? "sends" : "receives";
  return Report(subject, Check::Race, second.rank)
      .error(second, concat("two lanes of rank ", second.rank,
                            " race for the link ", nameOfWay(end)))
      .note("expected one lane at each end of a link; give each its own port")
      .noteDeed(usesOf(subject, second.rank, end).front(), verb)
      .noteDeed(second, verb)
      .finish();
}

/// A peer that lacks a message often has a spare one, and the two are the same
/// mistake.
static void noteNearMiss(Report &report, const Subject &subject,
                         const Links &links, uint32_t rank,
                         const LinkEnd &wanted) {
  const std::vector<LinkEnd> &ends = subject.plans[rank].links;
  for (size_t i = 0; i < ends.size(); ++i) {
    const Links::Link &link = links.all[links.ofRank[rank][i]];
    uint32_t here = (sends(wanted) ? link.sender : link.receiver).messages;
    uint32_t there = (sends(wanted) ? link.receiver : link.sender).messages;
    if (ends[i].direction != wanted.direction || here <= there)
      continue;
    std::string did =
        concat(sends(wanted) ? "sends " : "receives ", nameOfWay(ends[i]));
    if (ends[i].port != wanted.port)
      did += " on another port";
    if (ends[i].protocol != wanted.protocol)
      did += concat(" with protocol ", nameOf(ends[i].protocol));
    report.noteDeed(usesOf(subject, rank, ends[i])[there],
                    concat("instead ", did));
    return;
  }
}

/// `rank` has more messages at `end` than its peer has at the other.
static Refutation unmatched(const Subject &subject, const Links &links,
                            uint32_t rank, const LinkEnd &end) {
  LinkEnd other{rank, end.port, end.protocol,
                sends(end) ? Direction::Receive : Direction::Send};
  std::vector<Spot> here = usesOf(subject, rank, end);
  std::vector<Spot> there = usesOf(subject, end.peer, other);
  Spot extra = here[there.size()];
  bool hasOtherPorts = std::ranges::any_of(
      subject.plans[end.peer].links,
      [&end](const LinkEnd &each) { return each.port != end.port; });

  Report report(subject, Check::UnmatchedMessage, rank);
  report.error(
      extra, concat("rank ", rank,
                    sends(end) ? " sends a message " : " waits for a message ",
                    report.when(extra), " that rank ", end.peer, " never ",
                    sends(end) ? "receives" : "sends"));
  report.note(concat(
      "expected rank ", end.peer, sends(end) ? " to receive " : " to send ",
      counted(here.size(), "message"), ' ', nameOfWay(other),
      hasOtherPorts ? " on this port" : "", "; found ", there.size()));
  if (!there.empty())
    report.noteDeed(there.back(),
                    sends(end) ? "receives the last" : "sends the last");
  noteNearMiss(report, subject, links, end.peer, other);
  return report.finish();
}

static Finding countMessages(const Subject &subject, uint32_t rank,
                             Links &links) {
  Finding found;
  forEachMessage(subject, rank, [&](Spot spot, uint32_t lane, uint32_t index) {
    const LinkEnd &own = subject.plans[rank].links[index];
    Links::Link &link = links.all[links.ofRank[rank][index]];
    Links::End &end = sends(own) ? link.sender : link.receiver;
    if (end.messages++ && end.lane != lane && !found)
      found = sharedByLanes(subject, spot, own);
    end.lane = lane;
  });
  return found;
}

tl::expected<Links, Refutation> joinLinks(const Subject &subject) {
  Links links = numberLinks(subject);
  for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
    if (Finding found = countMessages(subject, rank, links))
      return tl::unexpected(std::move(*found));

  for (uint32_t rank = 0; rank < subject.ranks(); ++rank)
    for (size_t i = 0; const LinkEnd &end : subject.plans[rank].links) {
      auto [sender, receiver] = links.all[links.ofRank[rank][i++]];
      if (sends(end) ? sender.messages > receiver.messages
                     : receiver.messages > sender.messages)
        return tl::unexpected(unmatched(subject, links, rank, end));
    }
  return links;
}

} // namespace ccc::prover
