#include "compiler/codegen/kernels/TableOfLengths.h"

#include "compiler/codegen/kernels/Chunks.h"
#include "format/kernel/Forwarding.h"

namespace ccc::kernels {
namespace {

using kernel::Arrival;
using kernel::Call;
using kernel::Cut;
using kernel::Extent;
using kernel::Forwarding;

class TableOfLengths {
public:
  TableOfLengths(Gpu &gpu, Record<BlockState> shared)
      : gpu(gpu), shared(shared), call(shared.part(&BlockState::call)),
        forwarding(findWork(gpu) + call[&Call::divisor]),
        table(gpu.global(forwarding[&Forwarding::table])) {}

  void fill() {
    constexpr uint32_t kWord = sizeof(uint64_t);
    Pointer given = findWork(gpu) + call[&Call::inputExtents];
    gpu.spread(forwarding[&Forwarding::givenEntries] * (sizeof(Extent) / kWord),
               [&](const Int &word) {
                 (table.start() + word * kWord)
                     .store(64, (given + word * kWord).load(64));
               });
    gpu.drainStores();
    gpu.syncWarp();
  }

  /// Every block checks, so that none writes what does not fit.
  void checkArrivals(Watch &watch) {
    Int tag = call[&Call::tag];
    gpu.spread(forwarding[&Forwarding::arrivalCount], [&](const Int &index) {
      Record<Arrival> arrival =
          gpu.table<Arrival>(forwarding[&Forwarding::arrivals]) + index;
      Int sent = (table + arrival[&Arrival::noted])[&Extent::offset];
      Int expected = (table + arrival[&Arrival::expected])[&Extent::offset];
      gpu.when(sent != expected, [&] {
        watch.describeCall(tag, {shared[&BlockState::callNumber],
                                 call[&Call::argumentHash], expected});
        watch.noteWrongLength(arrival[&Arrival::sender], sent);
      });
    });
    watch.reportFaults();
  }

  void adopt() {
    Variable most(gpu, 64), tiles(gpu, 64, 1);
    forEachNoted([&](const Int &, Record<Cut> cut) {
      Int tile = cut[&Cut::slice] * forwarding[&Forwarding::slices];
      Int needed = (cut[&Cut::share] + tile - 1) / tile;
      most.set((needed > *most).select(needed, *most));
    });
    // A vote for each tile is nothing beside running it.
    gpu.loop([&](Label done) {
      gpu.jumpIf(!gpu.any(*most > *tiles), done);
      tiles.set(*tiles + 1);
    });
    gpu.when(gpu.seat() == 0, [&] {
      call.addressOf(&Call::tiles).store(64, *tiles);
      shared.addressOf(&BlockState::lengths)
          .store(64, forwarding[&Forwarding::table]);
    });
  }

  void tellProxy() {
    Int notice = forwarding[&Forwarding::notice];
    auto word = [&](const Int &index) {
      return gpu.global(notice) + index * sizeof(uint64_t);
    };
    gpu.when(notice != 0, [&] {
      forEachNoted([&](const Int &index, Record<Cut> cut) {
        word(index).store(64, cut[&Cut::bytes]);
      });
      gpu.drainStores();
      gpu.syncWarp();
      // Release: pairs with the proxy's load, before it reads the lengths.
      gpu.when(gpu.seat() == 0, [&] {
        word(forwarding[&Forwarding::entries])
            .store(64, 1, gpu.release(Scope::System));
      });
    });
  }

private:
  void forEachNoted(llvm::function_ref<void(const Int &, Record<Cut>)> body) {
    gpu.forEach(forwarding[&Forwarding::givenEntries] + gpu.seat(),
                forwarding[&Forwarding::entries], gpu.warpSize(),
                [&](const Int &index) {
                  body(index, (table + index).part(&Extent::cut));
                });
  }

  Gpu &gpu;
  Record<BlockState> shared;
  Record<Call> call;
  Record<Forwarding> forwarding;
  Record<Extent> table;
};

} // namespace

void emitTableOfLengths(Gpu &gpu, Watch &watch, Record<BlockState> shared,
                        const Int &isFirstBlock) {
  Int op = shared.part(&BlockState::call)[&Call::op];
  gpu.when((op == kernel::kFillsTable) & isFirstBlock,
           [&] { TableOfLengths(gpu, shared).fill(); });
  gpu.when(op == kernel::kFollowsTable, [&] {
    // The call's number is one thread's store.
    gpu.syncWarp();
    TableOfLengths table(gpu, shared);
    table.checkArrivals(watch);
    table.adopt();
    gpu.when(isFirstBlock, [&] { table.tellProxy(); });
  });
}

} // namespace ccc::kernels
