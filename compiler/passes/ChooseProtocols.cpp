#include "compiler/passes/Passes.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_CHOOSEPROTOCOLS
#include "compiler/passes/Passes.h.inc"

namespace {

struct ChooseProtocols : impl::ChooseProtocolsBase<ChooseProtocols> {
  void runOnOperation() override {
    plan::ProgramOp program = getOperation();
    if (!program.getOps<plan::FitOp>().empty())
      return;
    Term forData =
        program.getCollective().hidesCounts() ? Kind::Simple : Kind::Wanted;
    auto builder = OpBuilder::atBlockBegin(program.getBody());
    plan::FitOp::create(builder, program.getLoc(), Terms{forData});
    program.walk([&](plan::RecvOp link) { choose(link, forData); });
    program.walk([&](plan::SendOp link) { choose(link, forData); });
  }

  /// Both ends know the kind of row and the kind of link, so they agree.
  template <typename Op>
  static void choose(Op link, const Term &forData) {
    bool isSignal = plan::kindOf(plan::rowOf(link)) == RowKind::Signal;
    Term first = isSignal ? Kind::LL : forData;
    if (first.kind == Kind::Simple)
      return;
    Term offered(Kind::Offers, {link.getTeam(), link.getPeer(), first});
    setTerm(link, Op::kProtocol,
            {Kind::Select, {offered, first, Kind::Simple}});
  }
};

} // namespace
} // namespace ccc
