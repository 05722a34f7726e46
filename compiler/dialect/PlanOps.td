// The `plan` dialect: a program that builds one rank's rows.
//
// It keeps `sched`'s indices, buffers, control flow and lanes. What it replaces
// is data flow: a row is a handle that gains sources and destinations as the
// program runs, so loops and conditions can decide a row's fan-in and fan-out.

#ifndef CCC_PLAN_OPS_TD
#define CCC_PLAN_OPS_TD

include "compiler/dialect/SchedBase.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::ccc::plan";
  let summary = "Programs that build rows";
  let dependentDialects = ["::ccc::sched::SchedDialect"];
}

class Plan_Op<string mnemonic, string syntax, list<string> getters,
              list<Trait> traits = []>
    : TermOp<Plan_Dialect, mnemonic, syntax, getters, traits>;

def Plan_ProgramOp : ScheduleOp<Plan_Dialect, "program"> {
  let summary = "the planner of one schedule or, if private, its proxy program";
  let hasRegionVerifier = 1;
}

//===--- Facts about the whole plan ---------------------------------------===//

class Plan_FactOp<string mnemonic, string syntax, list<string> getters>
    : Plan_Op<mnemonic, syntax, getters, [HasParent<"ProgramOp">]>;

def Plan_CutOp : Plan_FactOp<"cut", "parts ( $index ) width ( $index )",
                             ["Parts", "Width"]> {
  let summary = "the chunks in a block, and the most in one message";
}

def Plan_TileOp : Plan_FactOp<"tile", "of ( $index )", ["Slices"]> {
  let summary = "the slices in a tile";
}

def Plan_FitOp : Plan_FactOp<"fit", "( $index )", ["Protocol"]> {
  let summary = "the protocol whose slots the slices must fit";
}

def Plan_ShareOp : Plan_FactOp<"share", "( $index ) of ( $index )",
                               ["Share", "Shares"]> {
  let summary = "the share of every chunk that this channel moves";
}

def Plan_BufferOp : Plan_FactOp<"buffer", "input|output [ on $team ]",
                                ["Which", "Team"]> {
  let summary = "a buffer of the call, with its blocks in a team's order";
  let results = (outs Sched_Buffer:$result);
  let resultType = "::ccc::sched::BufferType";
  let resultName = "getWhich().is(0) ? \"input\" : \"output\"";
}

//===--- Rows -------------------------------------------------------------===//

def Plan_StepOp : Plan_Op<"step", "slice ( $index )", ["Slice"],
                          [NoTerminator, SingleBlock, NoRegionArguments]> {
  let summary = "rows that progress together, on one slice of the tile";
  let regions = (region SizedRegion<1>:$body_region);
  let regionCount = 1;
  let assemblyFormat = termsFormat # " $body_region attr-dict";
  let hasVerifier = 1;
}

def Plan_RowOp : Plan_Op<"row", "data|final|signal [ where $index ] $result",
                         ["Kind", "Where", "Label"]> {
  let summary = "starts a row; it is plain data where the condition is false";
  let results = (outs Sched_Row:$result);
  let resultType = "::ccc::sched::RowType";
  let resultName = "getLabel().name.getValue()";
  let hasVerifier = 1;
}

def Plan_LikeOp : Plan_Op<"like", "$row , $chunks", ["Row", "Chunks"]> {
  let summary = "gives a row the extents of these chunks";
}

def Plan_MeasureOp : Plan_Op<"measure", "$row , $chunks", ["Row", "Chunks"]> {
  let summary = "in a proxy program, gives extents to a row that has none yet";
}

def Plan_MatchOp : Plan_Op<"match", "$row , $row", ["Row", "Other"]> {
  let summary = "in a proxy program, says that two rows have the same extents";
}

def Plan_ReadOp : Plan_Op<"read", "$row , $chunks", ["Row", "Chunks"]> {
  let summary = "adds local chunks to a row's sources";
}

def Plan_TakeOp : Plan_Op<"take", "$row , $row", ["Row", "Producer"]> {
  let summary = "adds another row's result to its sources, through scratch";
}

def Plan_WriteOp : Plan_Op<"write", "$row , $chunks", ["Row", "Chunks"]> {
  let summary = "adds local chunks to a row's destinations";
}

class Plan_LinkOp<string mnemonic, string word>
    : Plan_Op<mnemonic,
              "$row " # word # " ( $index ) [ on $team ] port $name " #
              "protocol ( $index )",
              ["Row", "Peer", "Team", "Port", "Protocol"]>;

def Plan_RecvOp : Plan_LinkOp<"recv", "from"> {
  let summary = "adds a link to a row's sources";
}

def Plan_SendOp : Plan_LinkOp<"send", "to"> {
  let summary = "adds a link to a row's destinations";
}

#endif // CCC_PLAN_OPS_TD
