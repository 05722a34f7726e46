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
    Variable refused(gpu, 64);
    gpu.spread(forwarding[&Forwarding::arrivalCount], [&](const Int &index) {
      Record<Arrival> arrival =
          gpu.table<Arrival>(forwarding[&Forwarding::arrivals]) + index;
      Int sent = (table + arrival[&Arrival::noted])[&Extent::offset];
      Int expected = (table + arrival[&Arrival::expected])[&Extent::offset];
      gpu.when(sent != expected, [&] {
        refused.set(expected);
        watch.noteWrongLength(arrival[&Arrival::sender], sent);
      });
    });
    watch.describeCall(call[&Call::tag], {shared[&BlockState::callNumber],
                                          call[&Call::argumentHash], *refused});
    watch.reportFaults();
  }

  void adopt() {
    // Counting tiles is nothing beside running them, and needs no division.
    Variable most(gpu, 32), tiles(gpu, 32, 1);
    forEachNoted([&](const Int &, Record<Cut> cut) {
      Int tile = cut[&Cut::slice] * forwarding[&Forwarding::slices];
      gpu.loop([&](Label enough) {
        gpu.jumpIf(*most * tile >= cut[&Cut::share], enough);
        most.set(*most + 1);
      });
    });
    gpu.loop([&](Label done) {
      gpu.jumpIf(!gpu.any(*most > *tiles), done);
      tiles.set(*tiles + 1);
    });
    gpu.when(gpu.seat() == 0, [&] {
      call.addressOf(&Call::tiles).store(64, (*tiles).to(64));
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
