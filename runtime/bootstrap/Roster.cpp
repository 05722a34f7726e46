#include "runtime/bootstrap/Roster.h"

#include "runtime/bootstrap/Greeting.h"
#include "runtime/bootstrap/Wire.h"

#include <unistd.h>

#include <fstream>
#include <map>
#include <unordered_map>

namespace ccc {
namespace {

/// Clones of a running machine share its boot id, but seldom the time at which
/// they believe that they booted.
std::string readMachineName() {
  std::string bootId, line;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), bootId);
  std::ifstream statistics("/proc/stat");
  while (std::getline(statistics, line) && !line.starts_with("btime"))
    continue;
  return bootId.empty() ? hostName() : bootId + line;
}

std::optional<Contact> decodeContact(std::string_view bytes) {
  return Contact::decode(bytes);
}

} // namespace

const std::string &identifyMachine() {
  static const std::string &machine = *new std::string(readMachineName());
  return machine;
}

Card Card::make(uint32_t rank, Contact contact) {
  return {rank,
          static_cast<uint32_t>(getpid()),
          hostName(),
          identifyMachine(),
          std::move(contact),
          allowedCores()};
}

std::string Card::encode() const {
  std::string mask(cores.size() / 8, 0);
  for (size_t core = 0; core < cores.size(); ++core)
    if (cores[core])
      mask[core / 8] = static_cast<char>(mask[core / 8] | 1 << core % 8);
  mask.erase(mask.find_last_not_of('\0') + 1);
  return ccc::encode(rank, pid, host, machine, contact.encode(), mask);
}

std::optional<Card> Card::decode(std::string_view bytes) {
  Card card;
  std::string_view address, mask;
  if (!Reader(bytes).get(card.rank, card.pid, card.host, card.machine, address,
                         mask) ||
      mask.size() * 8 > card.cores.size())
    return std::nullopt;
  std::optional<Contact> contact = decodeContact(address);
  if (!contact)
    return std::nullopt;
  card.contact = std::move(*contact);
  for (size_t core = 0; core < mask.size() * 8; ++core)
    card.cores[core] = (mask[core / 8] >> core % 8 & 1) != 0;
  return card;
}

Roster::Roster(std::span<const Card> cards,
               std::span<const uint32_t> nodeLabels) {
  std::map<uint32_t, uint32_t> nodes;
  std::map<std::string, uint32_t> siteNumbers;
  entries.reserve(cards.size());
  for (const Card &card : cards) {
    Site site{card.host, card.contact};
    site.contact.port = 0;
    auto [known, isNew] = siteNumbers.emplace(
        ccc::encode(site.host, site.contact.encode()), sites.size());
    if (isNew)
      sites.push_back(std::move(site));
    auto node = nodes.emplace(nodeLabels[card.rank], nodes.size()).first;
    entries.push_back(
        {node->second, known->second, card.pid, card.contact.port, 0});
  }
  judgeCores(cards);
}

void Roster::judgeCores(std::span<const Card> cards) {
  std::map<std::string_view, std::vector<uint32_t>> machines;
  for (const Card &card : cards)
    machines[card.machine].push_back(card.rank);
  for (const auto &[machine, ranks] : machines) {
    std::vector<CoreSet> cores;
    cores.reserve(ranks.size());
    for (uint32_t rank : ranks)
      cores.push_back(cards[rank].cores);
    std::unordered_map<CoreSet, bool> verdicts;
    for (uint32_t index = 0; index < ranks.size(); ++index) {
      auto [verdict, isNew] = verdicts.emplace(cores[index], false);
      if (isNew)
        verdict->second = ccc::isOversubscribed(cores, index);
      entries[ranks[index]].oversubscribed = verdict->second ? 1 : 0;
    }
  }
}

std::string Roster::encode() const {
  Writer writer;
  writer.put(entries);
  for (const Site &site : sites)
    writer.put(site.host, site.contact.encode());
  return writer.take();
}

std::optional<Roster> Roster::decode(std::string_view bytes, uint32_t ranks) {
  Roster roster;
  Reader reader(bytes);
  if (!reader.get(roster.entries) || roster.entries.size() != ranks)
    return std::nullopt;
  while (!reader.atEnd()) {
    std::string_view host, address;
    std::optional<Contact> contact;
    if (reader.get(host, address))
      contact = decodeContact(address);
    if (!contact)
      return std::nullopt;
    roster.sites.push_back({std::string(host), std::move(*contact)});
  }
  for (const Entry &entry : roster.entries)
    if (entry.node >= ranks || entry.site >= roster.sites.size())
      return std::nullopt;
  return roster;
}

std::string Roster::describe(uint32_t rank) const {
  return describeRank(rank, sites[entries[rank].site].host, entries[rank].pid);
}

Contact Roster::contactOf(uint32_t rank) const {
  Contact contact = sites[entries[rank].site].contact;
  contact.port = entries[rank].port;
  return contact;
}

} // namespace ccc
