#ifndef CCC_PASSES_TD
#define CCC_PASSES_TD

include "mlir/Pass/PassBase.td"

def InlineCalls : Pass<"sched-inline", "::mlir::ModuleOp"> {
  let summary = "Replace each call with the callee's steps";
  let description = [{
    The callee's ranks become positions in the team that it is called on, its
    buffers become new cuts of the caller's, and its lanes and ports get names
    of their own. The whole then runs as one tile loop, with no return to the
    caller between the parts.
  }];
}

def LowerToPlan : Pass<"sched-to-plan", "::mlir::ModuleOp"> {
  let summary = "Give each statement a row of its own";
  let description = [{
    Values pass from row to row through scratch. This is the plainest reading of
    a schedule, and the one that the author's mistakes are found in.
  }];
  let dependentDialects = ["::ccc::plan::PlanDialect"];
}

class PlanPass<string name> : Pass<name, "::ccc::plan::ProgramOp">;

def FuseRows : PlanPass<"plan-fuse"> {
  let summary = "Merge the rows of a def-use chain";
  let description = [{
    A receive, a reduction, a store and a send become one row, which touches
    each byte once. Two reductions are never merged, so rounding stays where the
    author put it.
  }];
}

def CutChunks : PlanPass<"plan-chunk"> {
  let summary = "Derive how finely blocks are cut and how wide messages are";
  let description = [{
    Blocks are cut finely enough for every callee, and the chunks of a row travel
    in one message. Both numbers are expressions of the rank count, so all ranks
    size their tiles alike.
  }];
  let options = [
    Option<"maxWidth", "max-width", "unsigned", "::ccc::limits::kWidth",
           "The most chunks in a message; 0 for no bound">
  ];
}

def PipelineTiles : PlanPass<"plan-pipeline"> {
  let summary = "Overlap the slices of a tile, and the tiles of stages";
  let description = [{
    Each step runs for all slices of a tile before the next step starts, so a
    sender works ahead of its receiver. Each stage becomes a lane that waits for
    the one before it.
  }];
}

def ProtectScratch : PlanPass<"plan-protect-scratch"> {
  let summary = "Keep the next tile out of scratch that inner lanes still use";
  let description = [{
    Scratch holds one tile. The lanes of calls and stages run ahead of each other
    and have no names for the author to wait on, so this adds the waits.
  }];
}

def AssignChannels : PlanPass<"plan-assign-channels"> {
  let summary = "Give each channel a share of the data and a rank order";
  let description = [{
    The channels' orders are evenly spaced rotations of the team, so that the
    busy positions of a schedule, such as a tree's root, fall on different ranks.
  }];
}

def ChooseProtocols : PlanPass<"plan-choose-protocols"> {
  let summary = "Let each link use the wanted protocol where that is legal";
  let description = [{
    Signals use `ll`. Data uses what selection wants, unless the link does not
    offer it or the collective is one in which ranks lack each other's counts.
  }];
}

def ExtractProxy : Pass<"plan-extract-proxy", "::mlir::ModuleOp"> {
  let summary = "Follow each program with one that has only its network ends";
  let description = [{
    The proxy program is private, and named after its planner. Its rows have
    extents and links to other nodes, but no data. Lanes go too, since a proxy
    relays each link by itself.
  }];
}

#endif // CCC_PASSES_TD
