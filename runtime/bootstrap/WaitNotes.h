// What one rank is waiting for. A long wait renews its note many times a
// second, which allocates nothing, and one that has ended lets it go stale.
// Any thread may use it.

#ifndef CCC_RUNTIME_BOOTSTRAP_WAITNOTES_H
#define CCC_RUNTIME_BOOTSTRAP_WAITNOTES_H

#include "format/Rows.h"
#include "runtime/base/System.h"
#include "runtime/bootstrap/Checkup.h"

#include <array>
#include <mutex>
#include <optional>

namespace ccc {

struct Program;

class WaitNotes {
public:
  /// A rank may be in one wait of each kind.
  enum Kind : uint8_t { kCollective, kMessages, kKernel, kSetUp, kKinds };

  struct Note {
    struct Peer {
      uint32_t rank = 0;
      std::optional<Direction> direction;
      SiteId site = 0;

      bool operator==(const Peer &) const = default;
    };

    /// Keeps the first few that differ.
    void add(const Peer &peer);

    /// Unless there is a program. It must be a literal.
    std::string_view activity;
    const Program *program = nullptr;
    uint64_t call = 0;
    std::chrono::nanoseconds waited{0};
    std::array<Peer, 6> peers{};
    size_t peerCount = 0;
  };

  void renew(Kind kind, const Note &note);
  /// For a wait outside all calls.
  void renew(std::string_view activity, uint32_t peer,
             std::chrono::nanoseconds waited);
  /// Before the programs that they point to go.
  void clear();
  std::vector<checkup::Wait> current() const;

private:
  mutable std::mutex mutex;
  std::array<Note, kKinds> notes;
  std::array<Clock::time_point, kKinds> renewed;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_WAITNOTES_H
