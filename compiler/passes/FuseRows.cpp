#include "compiler/passes/Passes.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_FUSEROWS
#include "compiler/passes/Passes.h.inc"

using namespace plan;

namespace {

/// The ops that mention a row, by what they do with it.
struct RowUses {
  explicit RowUses(RowOp row) {
    for (Operation *user : row->getUsers()) {
      if (rowOf(user) != row)
        takers.push_back(cast<TakeOp>(user));
      else if (isa<ReadOp, RecvOp, TakeOp>(user))
        sources.push_back(user);
      else
        (isa<LikeOp>(user) ? likes : destinations).push_back(user);
    }
  }

  SmallVector<Operation *> sources, destinations, likes;
  SmallVector<TakeOp> takers;
};

/// The row's source if it only passes that one on: it has no other, and no loop
/// or condition stands between the two.
Operation *soleSource(RowOp row, const RowUses &uses) {
  bool copies = kindOf(row) == RowKind::Data && uses.sources.size() == 1 &&
                uses.sources.front()->getBlock() == row->getBlock();
  return copies ? uses.sources.front() : nullptr;
}

/// A row that only passes on another's result gives its destinations to that.
void fuseIntoProducer(RowOp row) {
  RowUses uses(row);
  auto take = dyn_cast_if_present<TakeOp>(soleSource(row, uses));
  if (!take || !uses.likes.empty())
    return;
  auto producer = take.getProducer().value.getDefiningOp<RowOp>();
  if (producer == row)
    return;
  // A reduce's body may produce the value after the reduce's own row starts.
  if (producer->getBlock() == row->getBlock() && row->isBeforeInBlock(producer))
    producer->moveBefore(row);
  take.erase();
  row->replaceAllUsesWith(producer);
  row.erase();
}

/// Messages match by order, so a receive may not move past another that could
/// be on the same link.
bool canMove(RecvOp recv, TakeOp take) {
  if (recv->getBlock() != take->getBlock() || !recv->isBeforeInBlock(take))
    return false;
  auto overtaken = [&](RecvOp other) {
    return other.getPort() == recv.getPort() ? WalkResult::interrupt()
                                             : WalkResult::advance();
  };
  for (Operation *op = recv->getNextNode(); op != take; op = op->getNextNode())
    if (op->walk(overtaken).wasInterrupted())
      return false;
  return true;
}

/// A row that only fetches an operand for others gives them its source.
void fuseIntoTakers(RowOp row) {
  RowUses uses(row);
  Operation *source = soleSource(row, uses);
  if (!source || isa<TakeOp>(source) || !uses.destinations.empty() ||
      uses.takers.empty())
    return;
  // Chunks can be read any number of times, but a message only once.
  if (auto recv = dyn_cast<RecvOp>(source);
      recv && (uses.takers.size() > 1 || !canMove(recv, uses.takers.front())))
    return;

  uses.likes.push_back(source);
  for (TakeOp take : uses.takers) {
    OpBuilder builder(take);
    for (Operation *part : uses.likes)
      setTerm(builder.clone(*part), 0, take.getRow());
    take.erase();
  }
  for (Operation *part : uses.likes)
    part->erase();
  row.erase();
}

struct FuseRows : impl::FuseRowsBase<FuseRows> {
  void runOnOperation() override {
    // Last row first: moving a later receive can clear an earlier one's way.
    for (auto *fuse : {fuseIntoProducer, fuseIntoTakers}) {
      SmallVector<RowOp> rows;
      getOperation().walk([&](RowOp row) { rows.push_back(row); });
      for (RowOp row : llvm::reverse(rows))
        fuse(row);
    }
  }
};

} // namespace
} // namespace ccc
