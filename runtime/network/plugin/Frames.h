// The short messages of a connection: envelopes, short payloads and grants.
// Receives for them are always posted, so a sender need not wait for the user
// at the other end.
//
// Those receives cannot be cancelled, and aws-ofi-nccl takes a comm that is
// closed with requests outstanding for an abort: it closes the endpoint that
// the thread's other comms share. So Frames outlives its connection, until each
// end has filled the other's receives.

#ifndef CCC_RUNTIME_NETWORK_PLUGIN_FRAMES_H
#define CCC_RUNTIME_NETWORK_PLUGIN_FRAMES_H

#include "runtime/base/Mapping.h"
#include "runtime/network/plugin/Setup.h"

namespace ccc::net::plugin {

/// How many messages may be announced and not granted.
inline constexpr uint32_t kWindow = 8;

struct FrameHeader {
  Envelope envelope;
  /// How many more messages its sender has accepted.
  uint32_t grants = 0;
  /// If not, it carries only grants.
  uint32_t isMessage = 0;
};

struct Frame {
  FrameHeader header;
  std::array<std::byte, kFrameBytes - sizeof(FrameHeader)> payload;
};

class Frames {
public:
  static Result<std::unique_ptr<Frames>> open(std::shared_ptr<Context> context,
                                              CommPair comms,
                                              std::shared_ptr<Tether> tether);

  void advance();
  const std::optional<Error> &failure() const {
    return comms.in->failure() ? comms.in->failure() : comms.out->failure();
  }

  bool cannotReceive() const { return comms.in->failure().has_value(); }

  bool hasRoom() const { return comms.out->pending() < kSlots; }
  /// If there is room. It has left once `left` reaches the result.
  uint64_t post(const FrameHeader &header, std::span<const std::byte> payload);
  uint64_t left() const { return comms.out->completed(); }

  struct Arrival {
    Frame *frame;
    size_t bytes;
  };
  /// The next that has come. At most kWindow may be held without `reuse`.
  std::optional<Arrival> take();
  void reuse(Frame *frame);

  /// Afterwards only the three below may be called.
  void sayFarewell(uint64_t messagesSent, uint64_t messagesReceived);
  /// Returns whether nothing is gained by keeping this.
  bool windDown();
  /// Whether `windDown` can still come to return true.
  bool mayFinish() const { return !tether->loss(); }
  bool belongsTo(const Context &other) const { return context.get() == &other; }

private:
  /// Each way. Those beyond the window let grants past messages that wait.
  static constexpr uint32_t kSlots = kWindow + 4;
  static_assert(kSlots <= Comm::kMostTransfers);

  Frames() = default;
  Frame *slot(size_t index) const;

  std::shared_ptr<Context> context;
  std::shared_ptr<Tether> tether;
  Mapping mapping;
  Memory memory;
  CommPair comms;
  /// Where each receive goes.
  std::array<Frame *, kSlots> posted{};
  uint64_t taken = 0;
};

} // namespace ccc::net::plugin

#endif // CCC_RUNTIME_NETWORK_PLUGIN_FRAMES_H
