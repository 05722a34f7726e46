// One of a plugin's comms, which carries transfers one way and in order.
//
// It keeps the plugin's rules for its user: it cuts transfers into pieces that
// both devices can move, repeats calls that return no request, bounds the
// requests that are outstanding, tests them in order, and flushes what it has
// received into a GPU's memory.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_COMM_H
#define CCC_RUNTIME_NETWORK_PLUGIN_COMM_H

#include "runtime/base/FileDescriptor.h"
#include "runtime/network/Transport.h"
#include "runtime/network/plugin/Context.h"

#include <map>

namespace ccc::net::plugin {

/// Plugins register memory with each comm, so this only describes it.
struct Memory : Region {
  std::span<std::byte> bytes;
  bool onDevice = false;
  FileDescriptor dmabuf;
};

class Comm {
public:
  enum class Way : uint8_t { Out, In };
  static constexpr uint64_t kMostTransfers = 16;

  /// `context` must outlive it.
  Comm(const Context &context, Way way, void *handle, size_t longestPiece)
      : context(context), way(way), handle(handle), longestPiece(longestPiece) {
  }
  Comm(const Comm &) = delete;
  Comm &operator=(const Comm &) = delete;
  ~Comm();

  Status enrol(const Memory &memory);
  void forget(const Memory &memory);

  /// Fewer than kMostTransfers must be pending, and `bytes` not empty. It is an
  /// error if fewer than `least` come in. Nothing happens until `advance`.
  void push(std::span<std::byte> bytes, const Region *memory, size_t least = 0);
  void advance();

  uint64_t pushed() const { return pushCount; }
  uint64_t completed() const { return completeCount; }
  uint64_t pending() const { return pushCount - completeCount; }
  /// Of one of the last transfers to come in.
  size_t lengthOf(uint64_t number) const {
    return transfers[number % kMostTransfers].moved;
  }
  /// Once there is one, the plugin is called no more, except to close.
  const std::optional<Error> &failure() const { return error; }

private:
  struct Transfer {
    /// What has not been given to the plugin.
    std::span<std::byte> rest;
    void *key;
    bool onDevice;
    size_t least;
    size_t moved;
  };
  struct Piece {
    void *request;
    void *data;
    bool isLast;
    bool isFlushing;
  };

  bool postPiece();
  bool testPiece();
  bool succeeds(abi::Code code, const char *function);

  const Context &context;
  Way way;
  void *handle;
  size_t longestPiece;
  std::map<const Region *, void *> keys;
  std::optional<Error> error;

  std::array<Transfer, kMostTransfers> transfers{};
  uint64_t pushCount = 0;
  uint64_t postCount = 0;
  uint64_t completeCount = 0;
  std::array<Piece, abi::kMostRequests> pieces{};
  uint64_t piecesPosted = 0;
  uint64_t piecesDone = 0;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_COMM_H
