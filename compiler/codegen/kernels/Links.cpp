#include "compiler/codegen/kernels/Links.h"

namespace ccc::kernels {

using kernel::kLineBytes;
using kernel::kPackBytes;
using kernel::Link;

Int flagOf(const Int &sequence) { return sequence.to(32) | 1U << 31; }

Int withFlag(const Int &content, const Int &flag) {
  return content.to(64) | flag.to(64) << 32;
}

Pack withFlags(Code &code, const Int &first, const Int &second,
               const Int &flag) {
  return {code, {first, flag, second, flag}};
}

Int hasFlags(const Pack &words, const Int &flag) {
  return (words[1] == flag) & (words[3] == flag);
}

/// Keeping like halves together makes each of a warp's stores fill its sectors.
static constexpr uint32_t kHalfLine = kLineBytes / 2;

Pointer FlaggedPack::locate(Gpu &gpu, const Int &payload, const Int &index) {
  constexpr uint32_t kPacks = kHalfLine / kPackBytes;
  return gpu.global(payload) +
         (index / kPacks * kLineBytes + (index & kPacks - 1) * kPackBytes);
}

void FlaggedPack::store(Gpu &gpu, const Pointer &pointer, const Pack &pack,
                        const Int &flag) {
  gpu.storeHalves(pointer, withFlags(gpu, pack[0], pack[1], flag));
  gpu.storeHalves(pointer + kHalfLine, withFlags(gpu, pack[2], pack[3], flag));
}

FlaggedPack::FlaggedPack(Gpu &gpu, const Pointer &pointer)
    : gpu(&gpu), first(gpu.loadHalves(pointer)),
      second(gpu.loadHalves(pointer + kHalfLine)) {}

Message Message::next(Gpu &gpu, Record<Link> link, const Int &ahead) {
  return {gpu, link, gpu.global(link[&Link::count]).load(64) + ahead};
}

Int Message::uses(Protocol protocol) const {
  return link[&Link::protocol] == protocol;
}

Int Message::sequence() const { return number + link[&Link::flagOffset]; }

Int Message::slot() const { return number.to(32) & (link[&Link::slots] - 1); }

Int Message::header() const {
  return link[&Link::headers] + slot() * kernel::kHeaderBytes;
}

Int Message::payload(const Int &chunk, const Int &width) const {
  Int slotBytes = link[&Link::slotBytes];
  Int stride = (slotBytes / width) & ~(kernel::kLineBytes - 1);
  return link[&Link::payloads] + slot().to(64) * slotBytes + chunk * stride;
}

Pointer Message::credit() const { return gpu.global(link[&Link::credit]); }

Int Message::hasRoom(Ordering ordering) const {
  return credit().load(64, ordering) + link[&Link::slots] > number;
}

void Message::count() const {
  gpu.global(link[&Link::count]).store(64, number + 1);
}

void Message::returnCredit(Ordering ordering) const {
  credit().store(64, number + 1, ordering);
}

Int Message::isAmongFirstOfPeriod(const Int &some) const {
  return uses(Protocol::LL) &
         ((some.to(32) & (kernel::kCleaningPeriod - 1)) < link[&Link::slots]);
}

Int Message::needsCleaning() const { return isAmongFirstOfPeriod(sequence()); }

Int Message::followsCleaning() const {
  return isAmongFirstOfPeriod(sequence() - link[&Link::slots]);
}

void Message::clean() const {
  Pointer start = gpu.global(payload(0, 1));
  gpu.spread(link[&Link::slotBytes] / kPackBytes, [&](const Int &index) {
    gpu.storeHalves(start + index * kPackBytes, Pack(gpu, {0, 0, 0, 0}));
  });
}

} // namespace ccc::kernels
