#include "runtime/engine/Forwarder.h"

#include <algorithm>

namespace ccc {

Result<std::unique_ptr<Forwarder>>
Forwarder::bind(const ForwardingPasses &passes, const Proof &proof,
                LinkTable &links) {
  auto forwarder = std::make_unique<Forwarder>();
  forwarder->longestForwarded = passes.longestForwarded;
  forwarder->ranks = passes.givenEntries / 2;
  forwarder->arrivals = passes.arrivals;
  forwarder->lengths.resize(passes.entries);
  forwarder->extents.resize(passes.entries);
  return Execution::bind(passes.lengths, proof, links)
      .and_then([&](std::unique_ptr<Execution> pass) {
        forwarder->lengthPass = std::move(pass);
        return Execution::bind(passes.forwarded, proof, links);
      })
      .map([&](std::unique_ptr<Execution> pass) {
        forwarder->dataPass = std::move(pass);
        return std::move(forwarder);
      });
}

void Forwarder::start(const Invocation &invocation) {
  call = invocation;
  std::copy_n(call.inputBlocks, ranks, extents.begin());
  std::copy_n(call.outputBlocks, ranks, extents.begin() + ranks);
  for (uint32_t entry = 0; entry < 2 * ranks; ++entry)
    lengths[entry] = extents[entry].bytes;
  auto *table = reinterpret_cast<std::byte *>(lengths.data());
  current = lengthPass.get();
  current->start({.input = table,
                  .output = table,
                  .blockBytes = sizeof(uint64_t),
                  .movers = call.movers,
                  .stamp = call.stamp});
}

std::optional<Mismatch> Forwarder::checkArrivals() const {
  for (auto [noted, expected, sender] : arrivals)
    if (lengths[noted] != lengths[expected])
      return Mismatch{sender, call.stamp, call.stamp, lengths[noted],
                      lengths[expected]};
  return std::nullopt;
}

void Forwarder::startForwarding() {
  for (size_t entry = size_t{2} * ranks; entry < lengths.size(); ++entry)
    extents[entry].bytes =
        lengths[entry] <= longestForwarded ? lengths[entry] : 0;
  call.inputBlocks = extents.data();
  current = dataPass.get();
  current->start(call);
}

// Execution::advance is flattened, and this would bring a copy of it.
[[gnu::noinline]] Progress Forwarder::advance() {
  if (Progress progress = current->advance(); progress != Progress::Done)
    return progress;
  if (current == dataPass.get()) {
    current = nullptr;
    return Progress::Advanced;
  }
  wrongLength = checkArrivals();
  if (wrongLength)
    return Progress::Mismatch;
  startForwarding();
  return Progress::Advanced;
}

} // namespace ccc
