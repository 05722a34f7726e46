#include "runtime/comm/HostRegistry.h"

#include "runtime/base/Log.h"
#include "runtime/base/Settings.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/transport/SharedBuffers.h"

#include <sys/mman.h>
#include <sys/random.h>

namespace ccc {

static std::string inboxName(uint64_t inbox) {
  return concat("ccc-inbox-", inbox);
}

HostRegistry::HostRegistry(Job &job, SharedBuffers &shared,
                           const Settings &settings)
    : job(job), shared(shared), timeout(settings.timeout),
      isCollective(job.nodes() < job.ranks() &&
                   settings.protocol != Protocol::Simple &&
                   settings.protocol != Protocol::LL) {}

std::string_view HostRegistry::activity() const {
  return notice.ends ? "cccCommDeregister" : "cccCommRegister";
}

void HostRegistry::giveUp(std::string_view cause) {
  if (!std::exchange(hasGivenUp, true))
    log(LogLevel::Warn, "rank ", job.rank(), ": the buffers of this ",
        activity(), " will be sent by copy: ", cause);
}

Status HostRegistry::announce(const Buffer &buffer) {
  notice = {.number = ++lastNumber};
  own[notice.number] = buffer;
  if (buffer.allocation && job.seats() > 1) {
    notice.bytes = buffer.bytes.size();
    notice.file = buffer.allocation->identity;
    notice.offset = buffer.bytes.data() - buffer.allocation->memory.data();
    notice.address = reinterpret_cast<uintptr_t>(buffer.bytes.data());
  }
  return post();
}

Status HostRegistry::announceEnd(uint64_t number) {
  notice = {.number = number, .ends = 1};
  shared.removeOwn(number, own[number].bytes);
  return post();
}

Status HostRegistry::openInbox() {
  uint64_t name = 0;
  if (retryInterrupted([&] { return getrandom(&name, sizeof name, 0); }) < 0)
    return makeSystemError("cannot name a socket");
  return Listener::open(inboxName(name)).map([&](std::optional<Listener> made) {
    inbox = std::move(made);
    notice.inbox = inbox ? name : 0;
  });
}

Status HostRegistry::post() {
  anyShares = hasGivenUp = false;
  if (!isCollective)
    return {};
  if (!exchange) {
    Result<Exchange> opened =
        Exchange::open(job, kHostRegistrations, sizeof notice, timeout);
    if (!opened)
      return tl::unexpected(opened.error());
    exchange = *opened;
  }
  notice.process = processTag();
  // Without an inbox, the files will be missed, which `mapFiles` reports.
  if (!notice.ends && job.seats() > 1)
    if (Status opened = openInbox(); !opened)
      log(LogLevel::Info, opened.error().message);
  exchange->postValue(notice);
  return {};
}

void HostRegistry::sendFileTo(const Neighbour &reader) {
  if (!reader.notice.inbox)
    return;
  auto connection = Connection::open(inboxName(reader.notice.inbox));
  if (!connection)
    return giveUp(connection.error().message);
  if (!*connection ||
      !(*connection)
           ->send("file", own[notice.number].allocation->file.descriptor()))
    giveUp(makeSystemError("cannot send one to ", job.describe(reader.rank))
               .value()
               .message);
}

Status HostRegistry::sendFile() {
  if (!isCollective)
    return {};
  if (Status status = exchange->await(activity()); !status)
    return status;
  neighbours.clear();
  for (uint32_t rank = 0; rank < job.ranks(); ++rank) {
    auto posted = exchange->read<Notice>(rank);
    anyShares |= posted.bytes != 0;
    if (rank != job.rank() && job.isLocal(rank))
      neighbours.push_back({rank, posted});
  }
  for (const Neighbour &neighbour : neighbours) {
    if (neighbour.notice.ends)
      dropView(neighbour);
    if (notice.bytes && neighbour.notice.process != notice.process) {
      sendFileTo(neighbour);
      // The kernel limits how many descriptors a user has on their way.
      emptyInbox();
    }
  }
  if (anyShares)
    exchange->post({});
  return {};
}

void HostRegistry::emptyInbox() {
  auto isServed = [this](Connection &sender) {
    Received received = sender.receive();
    if (received.attachment)
      if (Status mapped = mapFile(SharedFile(std::move(received.attachment)));
          !mapped)
        giveUp(mapped.error().message);
    return received.kind != Received::NothingYet;
  };
  std::erase_if(senders, isServed);
  // Bounded, since any process can connect.
  for (size_t i = 0; inbox && i < 2 * neighbours.size(); ++i) {
    auto accepted = inbox->accept();
    if (!accepted)
      return giveUp(accepted.error().message);
    if (!*accepted)
      return;
    if (!isServed(**accepted))
      senders.push_back(std::move(**accepted));
  }
}

/// A file that no neighbour has announced is passed over.
Status HostRegistry::mapFile(const SharedFile &file) {
  Result<FileIdentity> identity = FileIdentity::of(file);
  if (!identity)
    return tl::unexpected(identity.error());
  for (const auto &[owner, offer] : neighbours) {
    if (!offer.bytes || offer.file != *identity ||
        views.contains({owner, offer.number}))
      continue;
    uint64_t skipped = offer.offset % pageBytes();
    Result<Mapping> mapping =
        file.map(offer.offset - skipped, skipped + offer.bytes,
                 Mapping::Faults::NowAndHuge);
    if (!mapping)
      return tl::unexpected(mapping.error());
    std::span<std::byte> pages = mapping->bytes();
    // So that a stray write in this process cannot harm another.
    if (mprotect(pages.data(), pages.size(), PROT_READ) != 0)
      return makeSystemError("cannot protect shared memory");
    views[{owner, offer.number}] = {pages.subspan(skipped),
                                    std::move(*mapping)};
  }
  return {};
}

/// At the owner's own address, so that ThreadSanitizer can follow the reads.
void HostRegistry::viewInThisProcess(const Neighbour &owner) {
  const Notice &offer = owner.notice;
  if (auto allocation = findHostAllocation(offer.address);
      allocation && allocation->identity == offer.file)
    views[{owner.rank, offer.number}] = {
        .bytes = allocation->memory.subspan(offer.offset, offer.bytes),
        .allocation = allocation};
}

void HostRegistry::dropView(const Neighbour &owner) {
  shared.removeView(owner.rank, owner.notice.number);
  views.erase({owner.rank, owner.notice.number});
}

Status HostRegistry::mapFiles() {
  if (!anyShares)
    return {};
  if (Status status = exchange->await(activity()); !status)
    return status;
  emptyInbox();
  for (const Neighbour &owner : neighbours) {
    if (!owner.notice.bytes)
      continue;
    if (owner.notice.process == notice.process)
      viewInThisProcess(owner);
    if (auto view = views.find({owner.rank, owner.notice.number});
        view != views.end())
      shared.addView(owner.rank, owner.notice.number, view->second.bytes);
    else
      giveUp(concat("that of ", job.describe(owner.rank),
                    " did not arrive (see ulimit -n)"));
  }
  exchange->postValue(hasGivenUp);
  return {};
}

Status HostRegistry::conclude() {
  senders.clear();
  if (inbox)
    inbox->close();
  inbox.reset();
  if (notice.ends)
    own.erase(notice.number);
  if (!anyShares)
    return {};
  if (Status status = exchange->await(activity()); !status)
    return status;
  for (const Neighbour &neighbour : neighbours)
    hasGivenUp |= exchange->read<bool>(neighbour.rank);
  if (hasGivenUp) {
    for (const Neighbour &owner : neighbours)
      dropView(owner);
  } else if (notice.bytes) {
    const Buffer &buffer = own[notice.number];
    shared.addOwn(notice.number, buffer.bytes, buffer.allocation->memory);
  }
  return {};
}

} // namespace ccc
