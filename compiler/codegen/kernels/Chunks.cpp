#include "compiler/codegen/kernels/Chunks.h"

namespace ccc::kernels {

using kernel::Call;
using kernel::Cut;
using kernel::Extent;
using kernel::Lane;
using kernel::Place;

static Int isInput(Record<Place> place) {
  return place[&Place::buffer] == Buffer::Input;
}

Int Chunks::isUneven() const {
  return (call[&Call::inputExtents] | call[&Call::outputExtents]) != 0;
}

Record<Extent> Chunks::extentOf(Record<Place> place) const {
  Int table = isInput(place).select(call[&Call::inputExtents],
                                    call[&Call::outputExtents]);
  return Record<Extent>(work + table) + place[&Place::block];
}

Record<Cut> Chunks::cutOf(Record<Place> place) const {
  return call.part(&Call::cut)
      .unless(isUneven(), extentOf(place).part(&Extent::cut));
}

Int Chunks::blockBytes(Record<Place> place) const {
  return cutOf(place)[&Cut::bytes];
}

Window Chunks::windowOf(Record<Place> place) const {
  Record<Cut> cut = cutOf(place);
  Int part = cut[&Cut::part], share = cut[&Cut::share];
  Int length = cut[&Cut::slice];
  Int partStart = part * place[&Place::part];
  Int shareStart = partStart + share * lane[&Lane::share];
  Int end = min(cut[&Cut::bytes], min(partStart + part, shareStart + share));
  Int start = min(
      end, shareStart + (tile.to(64) * lane[&Lane::slices] + slice) * length);
  return {start, min(length, end - start).to(32)};
}

Int Chunks::addressOf(Record<Place> place, const Window &window) const {
  Int block = place[&Place::block].to(64);
  Variable address(gpu, 64);
  gpu.when(
      place[&Place::buffer] == Buffer::Scratch,
      [&] {
        address.set(lane[&Lane::scratch] +
                    (block * lane[&Lane::slices] + slice) *
                        lane[&Lane::longestSlice]);
      },
      [&] {
        Variable start(gpu, 64, block * call.part(&Call::cut)[&Cut::bytes]);
        gpu.when(isUneven(),
                 [&] { start.set(extentOf(place)[&Extent::offset]); });
        address.set(
            isInput(place).select(call[&Call::input], call[&Call::output]) +
            *start + window.offset);
      });
  return *address;
}

Int Chunks::lend(Record<Place> place, const Int &peer) const {
  Int views =
      isInput(place).select(call[&Call::inputViews], call[&Call::outputViews]);
  Variable address(gpu, 64);
  gpu.when(views != 0, [&] {
    Int view = (gpu.global(views) + peer * sizeof(uint64_t)).load(64);
    gpu.when(view != kernel::kNoView,
             [&] { address.set(addressOf(place, windowOf(place)) + view); });
  });
  return *address;
}

} // namespace ccc::kernels
