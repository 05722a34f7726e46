// One rank's copy of what all ranks of a job of several nodes come to know.
//
// It only grows, and hearing something twice changes nothing. So ranks pass on
// whatever is new to them, and two that have just met tell each other all.
// Its owner locks it, except for the ranks' states.

#ifndef CCC_RUNTIME_BOOTSTRAP_BULLETIN_H
#define CCC_RUNTIME_BOOTSTRAP_BULLETIN_H

#include "runtime/base/Error.h"

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ccc {

/// What one rank says on one topic. A higher version replaces a lower.
struct Notice {
  uint64_t topic = 0;
  uint32_t rank = 0;
  uint64_t version = 0;
  std::string bytes;
};

struct News {
  bool empty() const;
  void add(const News &more);
  std::string encode() const;
  static std::optional<News> decode(std::string_view bytes, uint32_t ranks);

  std::optional<Error> failure;
  /// Not 0 once the job has started: the longest chain of messages that it
  /// took.
  uint32_t startRounds = 0;
  /// The number of the latest call for reports.
  uint64_t inquiry = 0;
  std::vector<Notice> notices;
  /// Ranks in exit(): when they go, they have left and not died.
  std::vector<uint32_t> exiting;
  std::vector<uint32_t> left;
  /// Or were lost to a neighbour, which cannot be told apart.
  std::vector<uint32_t> died;
  /// The number of the latest checkup.
  uint64_t checkup = 0;
};

class Bulletin {
public:
  explicit Bulletin(uint32_t ranks) : states(ranks) {}

  /// Returns the part that was new.
  News learn(News news);
  News everything() const;

  bool hasStarted() const { return startRounds != 0; }
  bool hasFailed() const { return failure.has_value(); }
  uint64_t inquiry() const { return latestInquiry; }
  uint64_t checkup() const { return latestCheckup; }
  bool hasDied(uint32_t rank) const { return stateOf(rank) == kDied; }
  bool isExiting(uint32_t rank) const { return stateOf(rank) == kExiting; }
  bool hasLeft(uint32_t rank) const { return stateOf(rank) == kLeft; }
  /// Null if the rank has said nothing.
  const Notice *find(uint64_t topic, uint32_t rank) const;
  uint64_t versionOf(uint64_t topic, uint32_t rank) const {
    const Notice *notice = find(topic, rank);
    return notice ? notice->version : 0;
  }

private:
  /// A goodbye that comes late corrects a death.
  static constexpr uint8_t kDied = 1, kExiting = 2, kLeft = 3;

  uint8_t stateOf(uint32_t rank) const {
    // Acquire: pairs with the store in `raise`.
    return states[rank].load(std::memory_order_acquire);
  }
  /// Keeps only the ranks whose state this changes.
  void raise(std::vector<uint32_t> &ranks, uint8_t state);

  std::optional<Error> failure;
  uint32_t startRounds = 0;
  uint64_t latestInquiry = 0;
  uint64_t latestCheckup = 0;
  std::map<std::pair<uint64_t, uint32_t>, Notice> notices;
  std::vector<std::atomic<uint8_t>> states;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_BULLETIN_H
