// The ops of the `sched` dialect. docs/language.md is the reference for authors.

#ifndef CCC_SCHED_OPS_TD
#define CCC_SCHED_OPS_TD

include "compiler/dialect/SchedBase.td"

def InStep : NativeOpTrait<"InStep"> { let cppNamespace = "::ccc"; }
def OutsideStep : NativeOpTrait<"OutsideStep"> { let cppNamespace = "::ccc"; }

class Sched_Op<string mnemonic, string syntax, list<string> getters,
               list<Trait> traits = []>
    : TermOp<Sched_Dialect, mnemonic, syntax, getters, traits>;

// Defines a name that keeps its spelling in printed IR and in messages.
class Sched_NamingOp<string mnemonic, string syntax, list<string> getters,
                     Type type>
    : Sched_Op<mnemonic, syntax # " $result", getters # ["Label"]> {
  let results = (outs type:$result);
  let resultType = type.cppType;
  let resultName = "getLabel().name.getValue()";
}

class Sched_RegionOp<string mnemonic, string syntax, list<string> getters,
                     list<Trait> traits = []>
    : Sched_Op<mnemonic, syntax, getters, traits # [NoTerminator, SingleBlock]> {
  let regions = (region SizedRegion<1>:$body_region);
  let regionCount = 1;
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}

class Sched_BranchOp<string mnemonic, string syntax, list<string> getters>
    : Sched_RegionOp<mnemonic, syntax, getters, [NoRegionArguments]> {
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
  let regionCount = 2;
}

class Sched_BlockOp<string mnemonic, string syntax = "",
                    list<string> getters = []>
    : Sched_RegionOp<mnemonic, syntax, getters,
                     [NoRegionArguments, OutsideStep]>;

//===--- Files ------------------------------------------------------------===//

def Sched_ImportOp : Sched_Op<"import", "$text", ["Path"],
                              [HasParent<"::mlir::ModuleOp">]> {
  let summary = "makes another file's algorithms and functions callable";
}

def Sched_FuncOp : Sched_Op<"func", "$index", ["Definition"],
                            [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "an index function, which may call itself";
  let arguments = (ins SymbolNameAttr:$sym_name, StrArrayAttr:$parameters,
                       TermsAttr:$terms);
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
}

def Sched_AlgorithmOp : ScheduleOp<Sched_Dialect, "algorithm"> {
  let summary = "the program that every rank runs";
  let hasRegionVerifier = 1;
}

def Sched_OperatorOp : Op<Sched_Dialect, "operator",
    [IsolatedFromAbove, NoTerminator, OpAsmOpInterface, Symbol,
     HasParent<"::mlir::ModuleOp">]> {
  let summary = "a reduction of two elements, in `arith` and `math` ops";
  let arguments = (ins SymbolNameAttr:$sym_name, UnitAttr:$commutative);
  let regions = (region SizedRegion<1>:$body_region);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    static ::llvm::StringRef getDefaultDialect() { return "sched"; }
    /// Without its location. The op must have been verified.
    ::ccc::Formula toFormula();
  }];
}

def Sched_YieldOp : Op<Sched_Dialect, "yield",
                       [Terminator, HasParent<"OperatorOp">]> {
  let summary = "the fields of an operator's result";
  let arguments = (ins Variadic<AnyType>:$fields);
  let assemblyFormat = "$fields attr-dict `:` type($fields)";
}

//===--- Indices and buffers ----------------------------------------------===//

def Sched_LetOp : Sched_NamingOp<"let", "$index", ["Definition"], Index> {
  let summary = "names an index";
}

def Sched_TeamOp : Sched_NamingOp<"team", "$team", ["Definition"], Sched_Team> {
  let summary = "names a team";
}

def Sched_ViewOp : Sched_NamingOp<"view", "$chunks", ["Chunks"], Sched_Buffer> {
  let summary = "some chunks of a buffer, as a buffer";
}

def Sched_ScratchOp
    : Sched_NamingOp<"scratch", "like $chunks", ["Chunks"], Sched_Buffer> {
  let summary = "new storage with the extents of these chunks";
}

def Sched_ShardOp : Sched_NamingOp<"shard", "$buffer over $team",
                                   ["Buffer", "Team"], Sched_Buffer> {
  let summary = "this rank's share of a buffer that a team divides evenly";
}

def Sched_SplitOp : Sched_NamingOp<"split", "$buffer into ( $index )",
                                   ["Buffer", "Count"], Sched_Buffer> {
  let summary = "the same storage, cut into another number of chunks";
}

//===--- Control ----------------------------------------------------------===//

def Sched_ForOp : Sched_RegionOp<"for",
    "$index to $index [ by $index ] [ times $index ] [ reversed ]",
    ["First", "End", "Stride", "Factor", "Reversed", "Label"]> {
  let summary = "repeats its body; the end is left out";
  let rest = "n";
  let hasVerifier = 1;
  let moreDeclarations = [{
    ::mlir::Value getVariable() { return getBody()->getArgument(0); }
    void getAsmBlockArgumentNames(::mlir::Region &,
                                  ::mlir::OpAsmSetValueNameFn set) {
      set(getVariable(), getLabel().name.getValue());
    }
  }];
}

def Sched_IfOp : Sched_BranchOp<"if", "( $index )", ["Condition"]> {
  let summary = "chooses while planning";
}

def Sched_WhenOp : Sched_BranchOp<"when", "bytes ( $chunks ) <= $index",
                                  ["Chunks", "Limit"]> {
  let summary = "chooses in each call, by the length of a chunk's block";
  let hasRegionVerifier = 1;
}

def Sched_RequireOp : Sched_Op<"require", "( $index ) $text",
                               ["Condition", "Text"]> {
  let summary = "fails the plan unless the condition holds";
}

def Sched_ForwardOp : Sched_Op<"forward", "[ up_to $index ]", ["Limit"],
                               [OutsideStep]> {
  let summary = "lets ranks pass on blocks whose counts they were not given";
}

def Sched_CallOp : Sched_Op<"call", "[ partial ] $name [ on $team ]",
                            ["Partial", "Callee", "Team"], [OutsideStep]> {
  let summary = "runs another algorithm";
  let description = [{
    The buffers follow the terms of the syntax, and then each named argument as
    a name and an index.
  }];
  let rest = "bcni";
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let moreDeclarations = [{
    ::ccc::Terms getBuffers();
    /// None if the call does not give it.
    ::ccc::Term getNamedArgument(::llvm::StringRef name);
  }];
}

//===--- Lanes and steps --------------------------------------------------===//

def Sched_StepOp : Sched_BlockOp<"step"> {
  let summary = "transfers that progress together";
}

def Sched_LaneOp : Sched_BlockOp<"lane", "$name", ["Label"]> {
  let summary = "steps that run beside those of other lanes";
}

def Sched_AfterOp : Sched_Op<"after", "$name [ previous ] [ steps $index ]",
                             ["Lane", "Previous", "Steps"], [OutsideStep]> {
  let summary = "makes this lane's next step wait for another lane";
  let hasVerifier = 1;
}

def Sched_GroupOp : Sched_BlockOp<"group"> {
  let summary = "one statement made of several; it ends when its lanes have";
}

def Sched_StagesOp : Sched_BlockOp<"stages"> {
  let summary = "statements in order, which may work on different tiles at once";
  let hasVerifier = 1;
}

//===--- Data -------------------------------------------------------------===//

defvar linkSyntax = "( $index ) [ on $team ] [ port $name ]";
defvar linkGetters = ["Peer", "Team", "Port"];

let results = (outs Sched_Value:$result),
    resultType = "::ccc::sched::ValueType",
    resultName = "getLabel().name.getValue()" in {

def Sched_LoadOp : Sched_Op<"load", "$chunks $result", ["Chunks", "Label"],
                            [InStep]> {
  let summary = "reads chunks once, for several uses";
}

def Sched_RecvOp : Sched_Op<"recv",
    !strconcat("from ", linkSyntax, " [ like $chunks ] $result"),
    !listconcat(linkGetters, ["Like", "Label"]), [InStep]> {
  let summary = "takes the next message from a peer";
}

def Sched_ReduceOp : Sched_RegionOp<"reduce", "[ final ] [ where $index ] $result",
    ["Final", "Where", "Label"], [InStep, NoRegionArguments]> {
  let summary = "combines data from left to right, and rounds once";
  let description = [{
    The operands are the terms after those of the syntax or, if there are none,
    whatever the body takes.
  }];
  let rest = "cv";
  let hasVerifier = 1;
  let moreDeclarations = [{
    ::ccc::Terms getData();
  }];
}

}

def Sched_TakeOp : Sched_Op<"take", "$data", ["Data"], [InStep]> {
  let summary = "gives the reduce around it its next operand";
  let hasVerifier = 1;
}

def Sched_StoreOp : Sched_Op<"store", "$data , $chunks", ["Data", "Chunks"],
                             [InStep]> {
  let summary = "writes chunks";
}

def Sched_SendOp : Sched_Op<"send", !strconcat("$data to ", linkSyntax),
                            !listconcat(["Data"], linkGetters), [InStep]> {
  let summary = "sends one message";
}

def Sched_SignalOp : Sched_Op<"signal", !strconcat("to ", linkSyntax),
                              linkGetters, [InStep]> {
  let summary = "sends a message without data";
}

def Sched_WaitOp : Sched_Op<"wait", !strconcat("from ", linkSyntax),
                            linkGetters, [InStep]> {
  let summary = "takes a message without data";
}

#endif // CCC_SCHED_OPS_TD
