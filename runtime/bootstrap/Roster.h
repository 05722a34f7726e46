// Who and where every rank of a job of several nodes is. Each rank writes a
// card, and the root makes a roster of them: 16 bytes for each rank, plus the
// name and addresses of each host.

#ifndef CCC_RUNTIME_BOOTSTRAP_ROSTER_H
#define CCC_RUNTIME_BOOTSTRAP_ROSTER_H

#include "runtime/bootstrap/Affinity.h"
#include "runtime/socket/Address.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ccc {

/// The same for all who run under one kernel, in whatever container.
const std::string &identifyMachine();

struct Card {
  /// Of the calling thread.
  static Card make(uint32_t rank, Contact contact);
  std::string encode() const;
  static std::optional<Card> decode(std::string_view bytes);

  uint32_t rank = 0;
  uint32_t pid = 0;
  std::string host;
  /// From `identifyMachine`.
  std::string machine;
  Contact contact;
  CoreSet cores;
};

class Roster {
public:
  /// Both are by rank. Ranks with equal labels are one node.
  Roster(std::span<const Card> cards, std::span<const uint32_t> nodeLabels);
  std::string encode() const;
  static std::optional<Roster> decode(std::string_view bytes, uint32_t ranks);

  uint32_t nodeOf(uint32_t rank) const { return entries[rank].node; }
  bool isOversubscribed(uint32_t rank) const {
    return entries[rank].oversubscribed != 0;
  }
  std::string describe(uint32_t rank) const;
  Contact contactOf(uint32_t rank) const;

private:
  /// What ranks on one host have in common.
  struct Site {
    std::string host;
    Contact contact;
  };
  struct Entry {
    uint32_t node;
    uint32_t site;
    uint32_t pid;
    uint16_t port;
    uint16_t oversubscribed;
  };

  Roster() = default;
  void judgeCores(std::span<const Card> cards);

  std::vector<Site> sites;
  std::vector<Entry> entries;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_ROSTER_H
