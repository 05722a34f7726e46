#include "runtime/bootstrap/Exchange.h"

#include "runtime/base/System.h"
#include "runtime/bootstrap/Job.h"
#include "runtime/bootstrap/Mesh.h"
#include "runtime/bootstrap/Wire.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace ccc {
namespace {

/// A rank's seat is its last round, then a message for even rounds and one for
/// odd. It can be only one round ahead of a reader, so two are enough.
using Round = std::atomic<uint64_t>;

size_t seatBytes(size_t messageBytes) {
  return sizeof(Round) + 2 * messageBytes;
}

struct PostedStatus {
  uint32_t code = cccSuccess;
  std::array<char, Exchange::kStatusBytes - sizeof(cccResult_t)> message{};
};

} // namespace

Result<Exchange> Exchange::open(Job &job, uint64_t name, size_t messageBytes,
                                std::chrono::nanoseconds timeout) {
  messageBytes = (messageBytes + 3) / 4 * 4;
  if (job.mesh())
    return Exchange(job, name, nullptr, messageBytes, timeout);
  auto region = job.attach({kExchangeRegion, name, 0},
                           job.ranks() * seatBytes(messageBytes));
  if (!region)
    return tl::unexpected(job.fail(region.error()));
  return Exchange(job, name, region->data(), messageBytes, timeout);
}

std::byte *Exchange::seatOf(uint32_t rank) const {
  return region + rank * seatBytes(messageBytes);
}

std::byte *Exchange::messageOf(uint32_t rank) const {
  return seatOf(rank) + sizeof(Round) + round % 2 * messageBytes;
}

uint64_t Exchange::topic() const {
  return kFirstExchangeTopic + 2 * name + round % 2;
}

void Exchange::copyOut(uint32_t rank, size_t offset,
                       std::span<std::byte> to) const {
  if (region)
    std::copy_n(messageOf(rank) + offset, to.size(), to.begin());
  else
    job->mesh()->read(topic(), rank, offset, to);
}

void Exchange::post(std::span<const std::byte> message) {
  ++round;
  if (!region) {
    // Readers put the zeros back.
    std::string_view bytes(reinterpret_cast<const char *>(message.data()),
                           message.size());
    return job->mesh()->publish(
        topic(), round,
        std::string(bytes.substr(0, bytes.find_last_not_of('\0') + 1)));
  }
  std::ranges::copy(message, messageOf(job->rank()));
  // Release: pairs with the load in `hasPosted`.
  reinterpret_cast<Round *>(seatOf(job->rank()))
      ->store(round, std::memory_order_release);
  for (uint32_t rank = 0; rank < job->ranks(); ++rank)
    job->doorbell(rank).ring();
}

bool Exchange::hasLeft(uint32_t rank) const {
  // The board may know of a neighbour's leaving before its post has come round.
  return region ? job->hasLeft(rank) : job->mesh()->hasLeft(rank);
}

bool Exchange::hasPosted(uint32_t rank) const {
  if (!region)
    return job->mesh()->versionOf(topic(), rank) >= round;
  // Acquire: pairs with the store in `post`.
  return reinterpret_cast<Round *>(seatOf(rank))
             ->load(std::memory_order_acquire) >= round;
}

Status Exchange::awaitRank(uint32_t rank, std::string_view activity) {
  Backoff backoff = job->makeBackoff();
  while (!hasPosted(rank)) {
    if (!backoff.pause())
      continue;
    // It may have posted, gone on and aborted during the pause.
    if (job->failed() && !hasPosted(rank))
      return tl::unexpected(job->failure());
    if (hasLeft(rank) && !hasPosted(rank))
      return tl::unexpected(job->fail(
          {cccRemoteError, concat(activity, " cannot finish: ",
                                  job->describe(rank), " has left")}));
    job->waitNotes().renew(activity, rank, backoff.waited());
    if (backoff.waited() > timeout)
      return tl::unexpected(job->fail(
          {cccTimeout,
           concat(activity, " timed out after ", formatSeconds(timeout), ": ",
                  job->describe(rank), " has not arrived")}));
  }
  return {};
}

Status Exchange::await(std::string_view activity) {
  for (uint32_t rank = 0; rank < job->ranks(); ++rank)
    if (Status status = awaitRank(rank, activity); !status)
      return status;
  return {};
}

Status Exchange::agree(const Status &own, std::string_view activity) {
  PostedStatus posted;
  if (!own) {
    posted.code = own.error().code;
    own.error().message.copy(posted.message.data(), posted.message.size() - 1);
  }
  postValue(posted);
  if (Status status = await(activity); !status)
    return status;
  for (uint32_t rank = 0; rank < job->ranks(); ++rank) {
    posted = read<PostedStatus>(rank);
    if (posted.code == cccSuccess)
      continue;
    posted.message.back() = '\0';
    return makeError(toErrorCode(posted.code).value_or(cccRemoteError),
                     job->describe(rank), ": ", posted.message.data());
  }
  return {};
}

} // namespace ccc
