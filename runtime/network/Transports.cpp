#include "runtime/network/Transports.h"

#include "runtime/base/Log.h"
#include "runtime/bootstrap/Exchange.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/network/plugin/Plugin.h"
#include "runtime/network/tcp/Tcp.h"
#include "runtime/network/verbs/Verbs.h"

#include <algorithm>
#include <array>

namespace ccc::net {
namespace {

constexpr std::string_view kActivity = "choosing a transport";

/// For each kind, the rails that a rank has; 0 if it lacks the transport.
using Offer = std::array<uint16_t, kTransportNames.size()>;

size_t indexOf(TransportKind kind) { return static_cast<size_t>(kind); }

class Chooser {
public:
  Chooser(Job &job, const Settings &settings) : job(job), settings(settings) {}

  Result<ChosenTransport> run() {
    auto offers =
        Exchange::open(job, kTransportOffers, sizeof(Offer), settings.timeout);
    if (!offers)
      return tl::unexpected(offers.error());
    offers->postValue(openAll());
    if (Status status = offers->await(kActivity); !status)
      return tl::unexpected(status.error());
    for (TransportKind kind : settings.network.transports)
      if (uint32_t rails = countRails(*offers, kind))
        return take({kind, rails});
    return tl::unexpected(agreeOnRefusal());
  }

private:
  Offer openAll() {
    Offer offer{};
    for (TransportKind kind : settings.network.transports) {
      auto &transport = opened[indexOf(kind)] =
          openTransport(kind, settings.network);
      if (transport) {
        offer[indexOf(kind)] = static_cast<uint16_t>((*transport)->rails());
        continue;
      }
      std::string lack = concat("no ", kTransportNames[indexOf(kind)], " (",
                                transport.error().message, ')');
      const NetworkSettings &wishes = settings.network;
      bool wasAskedFor =
          (kind == TransportKind::Plugin && !wishes.plugin.empty()) ||
          (kind == TransportKind::Verbs &&
           (!wishes.verbsDevices.empty() || wishes.gidIndex));
      log(wasAskedFor ? LogLevel::Warn : LogLevel::Debug, "rank ", job.rank(),
          " has ", lack);
      lacks += concat(lacks.empty() ? "" : ", and ", lack);
    }
    return offer;
  }

  uint32_t countRails(const Exchange &offers, TransportKind kind) const {
    uint32_t fewest = UINT32_MAX, firstWith = kNone, firstWithout = kNone;
    for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
      uint32_t rails = offers.read<Offer>(rank)[indexOf(kind)];
      fewest = std::min(fewest, rails);
      uint32_t &first = rails ? firstWith : firstWithout;
      first = std::min(first, rank);
    }
    if (fewest == 0 && firstWith == job.rank())
      log(LogLevel::Warn, "the job cannot use ", kTransportNames[indexOf(kind)],
          ", since ", job.describe(firstWithout), " lacks it");
    return fewest;
  }

  ChosenTransport take(TransportChoice choice) {
    std::unique_ptr<Transport> &transport = *opened[indexOf(choice.kind)];
    log(job.rank() == 0 ? LogLevel::Info : LogLevel::Debug, "rank ", job.rank(),
        " reaches ", counted(job.nodes() - 1, "other node"), " by ",
        transport->describe());
    return {choice, std::move(transport)};
  }

  Error agreeOnRefusal() const {
    if (settings.network.transports.empty())
      return {cccInvalidUsage,
              concat("the job has ", job.nodes(),
                     " nodes, but CCC_TRANSPORTS allows only shm")};
    Status own;
    if (!lacks.empty())
      own = makeError(cccInvalidUsage, "it has ", lacks);
    Error cause = Exchange::open(job, kTransportRefusals,
                                 Exchange::kStatusBytes, settings.timeout)
                      .and_then([&](Exchange exchange) {
                        return exchange.agree(own, kActivity);
                      })
                      .error();
    return {cause.code, "no transport in CCC_TRANSPORTS works on all ranks: " +
                            cause.message};
  }

  Job &job;
  const Settings &settings;
  std::array<Result<std::unique_ptr<Transport>>, kTransportNames.size()> opened;
  /// Why some could not be opened.
  std::string lacks;
};

} // namespace

Result<ChosenTransport> chooseTransport(Job &job, const Settings &settings) {
  return Chooser(job, settings).run();
}

Result<std::unique_ptr<Transport>>
openTransport(TransportKind kind, const NetworkSettings &settings) {
  switch (kind) {
  case TransportKind::Plugin:
    return openPlugin(settings);
  case TransportKind::Verbs:
    return openVerbs(settings);
  case TransportKind::Tcp:
    break;
  }
  return openTcp(settings);
}

} // namespace ccc::net
