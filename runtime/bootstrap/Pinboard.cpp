#include "runtime/bootstrap/Pinboard.h"

#include "runtime/bootstrap/Member.h"
#include "runtime/bootstrap/Mesh.h"

#include <algorithm>
#include <cstring>

namespace ccc {

static constexpr size_t kWordsBeforePost = 2;

static size_t wordsFor(size_t bytes) {
  return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

Pinboard::Pinboard(const Member &member, PinboardName name, size_t longestPost)
    : mesh(member.mesh()), rank(member.rank()),
      topic(kFirstPinboardTopic + static_cast<uint64_t>(name)),
      slotWords(kWordsBeforePost + wordsFor(longestPost)) {}

Result<Pinboard> Pinboard::open(const Member &member, PinboardName name,
                                size_t longestPost) {
  Pinboard board(member, name, longestPost);
  if (board.mesh)
    return board;
  return member.segment()
      ->attach({kPinboardRegion, board.topic, 0},
               member.board().ranks() * board.slotWords * sizeof(Word))
      .map([&](std::span<std::byte> region) {
        board.shared = reinterpret_cast<Word *>(region.data());
        return board;
      });
}

void Pinboard::post(uint64_t version, std::string bytes) const {
  size_t length =
      std::min(bytes.size(), (slotWords - kWordsBeforePost) * sizeof(Word));
  bytes.resize(length);
  if (mesh)
    return mesh->publish(topic, version, std::move(bytes));
  bytes.resize(wordsFor(length) * sizeof(Word));
  Word *slot = slotOf(rank);
  // Relaxed: the next store orders it, so a reader that sees a new word cannot
  // still see the old version.
  slot[0].store(0, std::memory_order_relaxed);
  // Release, all: they pair with the loads in `read`.
  slot[1].store(length, std::memory_order_release);
  for (size_t i = 0; i < wordsFor(length); ++i) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[i * sizeof word], sizeof word);
    slot[kWordsBeforePost + i].store(word, std::memory_order_release);
  }
  slot[0].store(version, std::memory_order_release);
}

uint64_t Pinboard::read(uint32_t author, std::string &bytes) const {
  if (mesh) {
    uint64_t version = mesh->versionOf(topic, author);
    bytes = mesh->read(topic, author);
    return mesh->versionOf(topic, author) == version ? version : 0;
  }
  const Word *slot = slotOf(author);
  // Acquire, all: they pair with the stores in `post`.
  uint64_t version = slot[0].load(std::memory_order_acquire);
  size_t length = slot[1].load(std::memory_order_acquire);
  bytes.resize(wordsFor(length) * sizeof(Word));
  for (size_t i = 0; i < wordsFor(length); ++i) {
    uint64_t word = slot[kWordsBeforePost + i].load(std::memory_order_acquire);
    std::memcpy(&bytes[i * sizeof word], &word, sizeof word);
  }
  bytes.resize(length);
  // Relaxed: the load before keeps it in place.
  return slot[0].load(std::memory_order_relaxed) == version ? version : 0;
}

} // namespace ccc
