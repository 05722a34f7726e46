#include "compiler/passes/Passes.h"

using namespace mlir;

namespace ccc {

#define GEN_PASS_DEF_ASSIGNCHANNELS
#include "compiler/passes/Passes.h.inc"

namespace {

struct AssignChannels : impl::AssignChannelsBase<AssignChannels> {
  void runOnOperation() override {
    plan::ProgramOp program = getOperation();
    if (!program.getOps<plan::ShareOp>().empty())
      return;
    auto builder = OpBuilder::atBlockBegin(program.getBody());
    plan::ShareOp::create(builder, program.getLoc(),
                          Terms{Kind::Channel, Kind::Channels});
    Term label = builder.getStringAttr("order");
    auto order = sched::TeamOp::create(builder, program.getLoc(),
                                       Terms{Kind::Team, label});

    // Ranks, peers, the root and the buffers' blocks all follow the team, so
    // this one substitution renumbers the schedule consistently.
    rewriteTerms(program.getBodyRegion(), [&](Term &term) {
      if (term.kind == Kind::Team)
        term = order.getResult();
    });
    Term start(Kind::Divide,
               {{Kind::Multiply, {Kind::Channel, Term::ofTeam(Kind::Size)}},
                Kind::Channels});
    setTerms(order, {{Kind::Rotate, {Kind::Team, start}}, label});
  }
};

} // namespace
} // namespace ccc
