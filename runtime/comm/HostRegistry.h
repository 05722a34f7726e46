// A communicator's registrations. Those in memory of cccHostAlloc are mapped by
// the other ranks of the node, and entered in the links' SharedBuffers. One
// thread at a time may use it.
//
// A change is collective, unless no two ranks share memory, and takes four
// steps. Each but the first waits for all ranks to have taken the one before,
// so a thread that has several ranks takes each step for all of them in turn.
// An error breaks the job; a buffer that cannot be mapped is no error.

#ifndef CCC_RUNTIME_COMM_HOSTREGISTRY_H
#define CCC_RUNTIME_COMM_HOSTREGISTRY_H

#include "runtime/bootstrap/Exchange.h"
#include "runtime/bootstrap/LocalSocket.h"
#include "runtime/comm/HostMemory.h"

#include <map>
#include <optional>
#include <vector>

namespace ccc {

class SharedBuffers;
struct Settings;

class HostRegistry {
public:
  struct Buffer {
    std::span<std::byte> bytes;
    /// Pinned. Null for other memory than cccHostAlloc's.
    std::shared_ptr<const HostAllocation> allocation;
  };

  HostRegistry(Job &job, SharedBuffers &shared, const Settings &settings);

  bool contains(uint64_t number) const { return own.contains(number); }
  /// Of the change under way; from 1.
  uint64_t number() const { return notice.number; }

  /// The first step is one of these two.
  Status announce(const Buffer &buffer);
  Status announceEnd(uint64_t number);
  Status sendFile();
  Status mapFiles();
  Status conclude();

private:
  /// What a rank posts about its change.
  struct Notice {
    uint64_t number = 0;
    uint64_t ends = 0;
    /// Its `processTag`.
    uint64_t process = 0;
    /// Names the socket that it takes files on; 0 if it has none.
    uint64_t inbox = 0;
    /// 0 unless it has a buffer to share, which the rest describes.
    uint64_t bytes = 0;
    FileIdentity file;
    uint64_t offset = 0;
    uint64_t address = 0;
  };
  struct Neighbour {
    uint32_t rank = 0;
    Notice notice;
  };
  /// A neighbour's buffer, and one of two ways to keep it mapped.
  struct View {
    std::span<const std::byte> bytes;
    Mapping mapping;
    std::shared_ptr<const HostAllocation> allocation;
  };

  std::string_view activity() const;
  Status post();
  Status openInbox();
  void sendFileTo(const Neighbour &reader);
  void emptyInbox();
  Status mapFile(const SharedFile &file);
  void viewInThisProcess(const Neighbour &owner);
  void dropView(const Neighbour &owner);
  /// Makes all buffers of this change, on this node, be sent by copy.
  void giveUp(std::string_view cause);

  Job &job;
  SharedBuffers &shared;
  std::chrono::nanoseconds timeout;
  bool isCollective;
  /// Opened on first use.
  std::optional<Exchange> exchange;
  uint64_t lastNumber = 0;
  std::map<uint64_t, Buffer> own;
  /// By owner and number.
  std::map<std::pair<uint32_t, uint64_t>, View> views;

  // Of the change under way.
  Notice notice;
  std::vector<Neighbour> neighbours;
  std::optional<Listener> inbox;
  /// Those whose file has not come yet.
  std::vector<Connection> senders;
  /// Whether any rank of the job has a buffer to share. If none has, the last
  /// two steps wait for nobody.
  bool anyShares = false;
  bool hasGivenUp = false;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_HOSTREGISTRY_H
