#include "compiler/codegen/kernels/Chunks.h"

#include "format/kernel/Forwarding.h"

namespace ccc::kernels {

using kernel::Call;
using kernel::Cut;
using kernel::Extent;
using kernel::Lane;
using kernel::Launch;
using kernel::Place;

Pointer findWork(Gpu &gpu) {
  Record<Launch> launch(gpu.parameter());
  Int overflow = launch[&Launch::overflow];
  return launch.addressOf(&Launch::work)
      .unless(overflow != 0, Pointer::at(gpu, overflow, gpu.traits.workSpace));
}

static Int isInput(Record<Place> place) {
  return place[&Place::buffer] == Buffer::Input;
}

Int Chunks::isUneven() const {
  return (call[&Call::inputExtents] | call[&Call::outputExtents]) != 0;
}

Int Chunks::isNarrowed() const { return call[&Call::type] / kernel::kNarrowed; }

Record<Extent> Chunks::extentOf(Record<Place> place) const {
  Int table = isInput(place).select(call[&Call::inputExtents],
                                    call[&Call::outputExtents]);
  return Record<Extent>(findWork(gpu) + table) + place[&Place::block];
}

std::array<Int, 4> Chunks::cutOf(Record<Place> place) const {
  Variable bytes(gpu, 64), part(gpu, 64), share(gpu, 64), length(gpu, 64);
  auto read = [&](Record<Cut> cut) {
    bytes.set(cut[&Cut::bytes]);
    part.set(cut[&Cut::part]);
    share.set(cut[&Cut::share]);
    length.set(cut[&Cut::slice]);
  };
  auto readUneven = [&] {
    gpu.when(
        call[&Call::op] == kernel::kFollowsTable,
        [&] {
          Record<Extent> table(gpu.global(shared[&BlockState::lengths]));
          read((table + place[&Place::block]).part(&Extent::cut));
        },
        [&] { read(extentOf(place).part(&Extent::cut)); });
  };
  gpu.when(isUneven(), readUneven, [&] { read(call.part(&Call::cut)); });
  return {*bytes, *part, *share, *length};
}

Int Chunks::blockBytes(Record<Place> place) const { return cutOf(place)[0]; }

Window Chunks::windowOf(Record<Place> place) const {
  auto [bytes, part, share, length] = cutOf(place);
  Int partStart = part * place[&Place::part];
  Int shareStart = partStart + share * lane[&Lane::share];
  Int end = min(bytes, min(partStart + part, shareStart + share));
  Int start =
      min(end, shareStart +
                   (tile().to(64) * lane[&Lane::slices] + slice()) * length);
  return {start, min(length, end - start).to(32)};
}

Int Chunks::addressOf(Record<Place> place, const Window &window) const {
  Int block = place[&Place::block].to(64);
  Variable address(gpu, 64);
  gpu.when(
      place[&Place::buffer] == Buffer::Scratch,
      [&] {
        address.set(lane[&Lane::scratch] +
                    (block * lane[&Lane::slices] + slice()) *
                        lane[&Lane::longestSlice]);
      },
      [&] {
        Variable start(gpu, 64, block * call.part(&Call::cut)[&Cut::bytes]);
        gpu.when(isUneven(),
                 [&] { start.set(extentOf(place)[&Extent::offset]); });
        address.set(
            isInput(place).select(call[&Call::input], call[&Call::output]) +
            ((*start + window.offset) << isNarrowed()));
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
