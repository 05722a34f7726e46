#include "runtime/bootstrap/WaitNotes.h"

#include "format/Program.h"

#include <algorithm>

namespace ccc {

/// A kernel's note is renewed only at each tick of the service thread.
static constexpr std::chrono::milliseconds kTimeUntilStale{300};
/// Shorter waits are a job's normal course.
static constexpr std::chrono::milliseconds kNoteworthyWait{100};

void WaitNotes::Note::add(const Peer &peer) {
  if (peerCount < peers.size() &&
      !std::ranges::count(std::span(peers).first(peerCount), peer))
    peers[peerCount++] = peer;
}

void WaitNotes::renew(Kind kind, const Note &note) {
  if (note.waited < kNoteworthyWait)
    return;
  std::lock_guard lock(mutex);
  notes[kind] = note;
  renewed[kind] = Clock::now();
}

void WaitNotes::renew(std::string_view activity, uint32_t peer,
                      std::chrono::nanoseconds waited) {
  Note note{.activity = activity, .waited = waited};
  note.add({peer});
  renew(kSetUp, note);
}

void WaitNotes::clear() {
  std::lock_guard lock(mutex);
  notes = {};
}

static checkup::Wait spellOut(const WaitNotes::Note &note) {
  const Program *program = note.program;
  checkup::Wait wait{
      program ? concat(traitsOf(program->collective).name, " #", note.call)
              : std::string(note.activity),
      program ? program->name : "",
      static_cast<uint64_t>(note.waited / std::chrono::milliseconds(1))};
  for (const auto &peer : std::span(note.peers).first(note.peerCount))
    wait.awaited.push_back({peer.rank,
                            !peer.direction                     ? "for"
                            : peer.direction == Direction::Send ? "to send to"
                                                                : "to receive "
                                                                  "from",
                            program ? program->locate(peer.site).str() : ""});
  return wait;
}

std::vector<checkup::Wait> WaitNotes::current() const {
  std::lock_guard lock(mutex);
  std::vector<checkup::Wait> waits;
  for (size_t kind = 0; kind < kKinds; ++kind)
    if (notes[kind].waited >= kNoteworthyWait &&
        Clock::now() - renewed[kind] < kTimeUntilStale)
      waits.push_back(spellOut(notes[kind]));
  return waits;
}

} // namespace ccc
