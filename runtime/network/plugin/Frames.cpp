#include "runtime/network/plugin/Frames.h"

#include <algorithm>

namespace ccc::net::plugin {

static_assert(sizeof(Frame) == kFrameBytes);

Result<std::unique_ptr<Frames>> Frames::open(std::shared_ptr<Context> context,
                                             CommPair comms,
                                             std::shared_ptr<Tether> tether) {
  auto mapping = Mapping::anonymous(roundUpToPages(2 * kSlots * sizeof(Frame)));
  if (!mapping)
    return tl::unexpected(mapping.error());
  std::unique_ptr<Frames> frames(new Frames);
  frames->context = std::move(context);
  frames->tether = std::move(tether);
  frames->mapping = std::move(*mapping);
  frames->memory.bytes = frames->mapping.bytes();
  frames->comms = std::move(comms);
  for (Comm *comm : {frames->comms.out.get(), frames->comms.in.get()})
    if (Status status = comm->enrol(frames->memory); !status)
      return tl::unexpected(status.error());
  for (size_t index = 0; index < kSlots; ++index)
    frames->reuse(frames->slot(kSlots + index));
  return frames;
}

Frame *Frames::slot(size_t index) const {
  return reinterpret_cast<Frame *>(memory.bytes.data()) + index;
}

void Frames::advance() {
  comms.in->advance();
  comms.out->advance();
}

uint64_t Frames::post(const FrameHeader &header,
                      std::span<const std::byte> payload) {
  Frame *frame = slot(comms.out->pushed() % kSlots);
  frame->header = header;
  std::ranges::copy(payload, frame->payload.begin());
  comms.out->push(
      {reinterpret_cast<std::byte *>(frame), sizeof header + payload.size()},
      &memory);
  comms.out->advance();
  return comms.out->pushed();
}

std::optional<Frames::Arrival> Frames::take() {
  if (taken == comms.in->completed())
    return std::nullopt;
  uint64_t number = taken++;
  return Arrival{posted[number % kSlots], comms.in->lengthOf(number)};
}

void Frames::reuse(Frame *frame) {
  posted[comms.in->pushed() % kSlots] = frame;
  comms.in->push(std::as_writable_bytes(std::span(frame, 1)), &memory,
                 sizeof(FrameHeader));
}

void Frames::sayFarewell(uint64_t messagesSent, uint64_t messagesReceived) {
  tether->say({messagesSent, messagesReceived, comms.out->pushed(),
               comms.in->pushed()});
}

bool Frames::windDown() {
  tether->listen();
  advance();
  const std::optional<Farewell> &peers = tether->farewell();
  if (failure() || !peers)
    return failure().has_value();
  while (comms.out->pushed() < peers->framesAwaited && hasRoom())
    post({}, {});
  // Nothing reads these, so they may share a slot.
  while (comms.in->pushed() < peers->framesPosted &&
         comms.in->pending() < kSlots)
    reuse(slot(kSlots));
  return comms.out->pending() == 0 && comms.in->pending() == 0;
}

} // namespace ccc::net::plugin
