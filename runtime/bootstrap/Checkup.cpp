#include "runtime/bootstrap/Checkup.h"

#include "format/Rows.h"
#include "runtime/bootstrap/Wire.h"

#include <sys/stat.h>

namespace ccc::checkup {

std::string socketName(const std::string &namespaceFile, pid_t pid) {
  // Containers may share a network, but not their pids.
  struct stat status{};
  stat(namespaceFile.c_str(), &status);
  return concat("ccc-doctor-", status.st_ino, '-', pid);
}

/// Reads a count, and so many items through `take`. Keeps those that are whole.
template <typename Item, typename Take>
static bool takeList(Reader &reader, std::vector<Item> &list, Take take) {
  uint32_t count = 0;
  if (!reader.get(count))
    return false;
  for (; count != 0; --count) {
    Item item;
    if (!take(item))
      return false;
    list.push_back(std::move(item));
  }
  return true;
}

std::string encodeAnswer(const Answer &answer) {
  Writer writer;
  writer.put(sizeOf(answer.lastCalls));
  for (const Call &call : answer.lastCalls)
    writer.put(call.number, call.text);
  writer.put(sizeOf(answer.waits));
  for (const Wait &wait : answer.waits) {
    writer.put(wait.activity, wait.schedule, wait.milliseconds,
               sizeOf(wait.awaited));
    for (const Awaited &awaited : wait.awaited)
      writer.put(awaited.rank, awaited.relation, awaited.place);
  }
  return writer.take();
}

Answer decodeAnswer(std::string_view bytes) {
  Reader reader(bytes);
  auto takeCall = [&](Call &call) {
    return reader.get(call.number, call.text);
  };
  auto takeWait = [&](Wait &wait) {
    if (!reader.get(wait.activity, wait.schedule, wait.milliseconds))
      return false;
    takeList(reader, wait.awaited, [&](Awaited &awaited) {
      return reader.get(awaited.rank, awaited.relation, awaited.place);
    });
    return true;
  };
  Answer answer;
  if (takeList(reader, answer.lastCalls, takeCall))
    takeList(reader, answer.waits, takeWait);
  return answer;
}

std::string encodeReport(const std::vector<Communicator> &report) {
  Writer writer;
  writer.put(sizeOf(report));
  for (const Communicator &each : report) {
    writer.put(each.ownRanks, each.startUp, each.failure, sizeOf(each.ranks));
    for (const Rank &rank : each.ranks)
      writer.put(rank.description, rank.state, encodeAnswer(rank.answer));
  }
  return writer.take();
}

std::optional<std::vector<Communicator>> decodeReport(std::string_view bytes) {
  Reader reader(bytes);
  auto takeRank = [&](Rank &rank) {
    std::string_view answer;
    bool isThere = reader.get(rank.description, rank.state, answer);
    rank.answer = decodeAnswer(answer);
    return isThere && rank.state <= State::Absent;
  };
  std::vector<Communicator> report;
  if (!takeList(reader, report, [&](Communicator &each) {
        return reader.get(each.ownRanks, each.startUp, each.failure) &&
               takeList(reader, each.ranks, takeRank);
      }))
    return std::nullopt;
  for (Communicator &each : report)
    for (Rank &rank : each.ranks)
      for (Wait &wait : rank.answer.waits)
        std::erase_if(wait.awaited, [&](const Awaited &awaited) {
          return awaited.rank >= each.ranks.size();
        });
  return report;
}

} // namespace ccc::checkup
