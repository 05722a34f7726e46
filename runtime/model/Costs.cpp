#include "runtime/model/Costs.h"

#include "runtime/transport/Capacity.h"

namespace ccc::model {
namespace {

constexpr double kMicrosecond = 1e-6, kNanosecond = 1e-9;

LinkCosts &of(Costs &costs, Protocol protocol) {
  return costs.within[static_cast<size_t>(protocol)];
}

} // namespace

double Curve::at(double bufferBytes) const {
  double bytes = kLeastBytes;
  if (bufferBytes <= bytes)
    return points.front();
  for (size_t i = 1; i < kPoints; ++i, bytes *= 2)
    if (bufferBytes <= 2 * bytes)
      return points[i - 1] +
             (points[i] - points[i - 1]) * (bufferBytes / bytes - 1);
  return points.back();
}

Costs Costs::ofHost(std::optional<TransportKind> transport) {
  bool isTcp = transport == TransportKind::Tcp;
  // A rank that waits for TCP makes system calls before it gives way.
  Costs costs{.call = 60 * kNanosecond,
              .channel = 20 * kNanosecond,
              .step = 10 * kNanosecond,
              .row = 12 * kNanosecond,
              .chunk = 4 * kNanosecond,
              .oneWayByte = 0.02 * kNanosecond,
              .fansOut = true,
              .yield = (isTcp ? 2.6 : 1.3) * kMicrosecond};
  constexpr std::array kLocal = {0.03, 0.03, 0.03, 0.03, 0.03, 0.033, 0.048,
                                 0.07, 0.09, 0.09, 0.09, 0.09, 0.09};
  for (size_t i = 0; i < Curve::kPoints; ++i)
    costs.localByte.points[i] = kLocal[i] * kNanosecond;
  of(costs, Protocol::Simple) = {240 * kNanosecond, 140 * kNanosecond,
                                 0.068 * kNanosecond};
  of(costs, Protocol::LL) = {300 * kNanosecond, 25 * kNanosecond,
                             0.35 * kNanosecond, 64.0 / 56};
  costs.between =
      isTcp
          ? LinkCosts{3 * kMicrosecond, 3.5 * kMicrosecond, 0.22 * kNanosecond}
          : LinkCosts{2 * kMicrosecond, 0.3 * kMicrosecond, 0.03 * kNanosecond};
  return costs;
}

Costs Costs::ofGpu(std::optional<TransportKind> transport, bool emulated) {
  // The emulator's slots are short, and short messages should meet every case.
  auto atGigabytesASecond = [emulated](double rate) {
    return (emulated ? 16 : 1) * kNanosecond / rate;
  };
  Costs costs{.call = 4 * kMicrosecond,
              .channel = 0.05 * kMicrosecond,
              .step = 0.3 * kMicrosecond,
              .row = 0.05 * kMicrosecond,
              .chunk = 5 * kNanosecond};
  // For one block. With these, it passes about 17 GB/s round a ring.
  costs.localByte.points.fill(atGigabytesASecond(100));
  of(costs, Protocol::LL) = {0.7 * kMicrosecond, 0.02 * kMicrosecond,
                             atGigabytesASecond(10), 2};
  of(costs, Protocol::LL128) = {1.5 * kMicrosecond, 0.03 * kMicrosecond,
                                atGigabytesASecond(emulated ? 20 : 30),
                                8.0 / 7};
  of(costs, Protocol::Simple) = {3 * kMicrosecond, 0.05 * kMicrosecond,
                                 atGigabytesASecond(40)};
  of(costs, Protocol::Direct) = {3 * kMicrosecond, 0.1 * kMicrosecond,
                                 atGigabytesASecond(60)};
  // The proxy stands at both ends.
  costs.between = {(transport == TransportKind::Tcp ? 30 : 6) * kMicrosecond,
                   0.3 * kMicrosecond, atGigabytesASecond(60)};
  costs.proxyMessage =
      (transport == TransportKind::Tcp ? 3 : 0.25) * kMicrosecond;
  costs.proxyByte = transport == TransportKind::Tcp ? 0.15 * kNanosecond : 0;
  return costs;
}

Prices::Prices(const Costs &costs, Protocol protocol, double sliceBytes,
               double bufferBytes)
    : costs(&costs),
      links{&costs.within[static_cast<size_t>(protocol)], &costs.between},
      sliceBytes(sliceBytes), localByte(costs.localByte.at(bufferBytes)) {}

double Prices::overhead(const Effort &effort) const {
  return effort.steps * costs->step + effort.rows * costs->row +
         (effort.localChunks + effort.linkChunks[kWithin] +
          effort.linkChunks[kBetween]) *
             costs->chunk +
         effort.messages[kWithin] * links[kWithin]->message +
         effort.messages[kBetween] * links[kBetween]->message;
}

double Prices::copying(const Effort &effort) const {
  double spared = costs->fansOut && sliceBytes >= kShortestFanOut
                      ? effort.fannedOutChunks
                      : 0;
  return sliceBytes *
         (effort.localChunks * localByte +
          (effort.oneWayChunks - spared) * costs->oneWayByte +
          (effort.linkChunks[kWithin] - spared) * links[kWithin]->byte +
          effort.linkChunks[kBetween] * links[kBetween]->byte);
}

} // namespace ccc::model
