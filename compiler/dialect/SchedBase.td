// The `sched` dialect's types and attribute, and the op classes that `plan`
// shares.

#ifndef CCC_SCHED_BASE_TD
#define CCC_SCHED_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"

def Sched_Dialect : Dialect {
  let name = "sched";
  let cppNamespace = "::ccc::sched";
  let summary = "Collective algorithms, written once for any rank count";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class Sched_Type<string name, string word, string text>
    : TypeDef<Sched_Dialect, name> {
  let mnemonic = word;
  let summary = text;
}

def Sched_Buffer : Sched_Type<"Buffer", "buffer", "storage, cut into chunks">;
def Sched_Value : Sched_Type<"Value", "value", "data in flight within a step">;
def Sched_Team : Sched_Type<"Team", "team", "an ordered table of ranks">;
def Sched_Row : Sched_Type<"Row", "row", "a row that a plan is building">;

def Sched_TermAttr : AttrDef<Sched_Dialect, "Term"> {
  let mnemonic = "term";
  let summary = "a node of an expression tree; see Term.h";
  let parameters = (ins "unsigned":$kind, "int64_t":$number,
                        "::mlir::StringAttr":$label,
                        ArrayRefParameter<"TermAttr">:$arguments);
  let hasCustomAssemblyFormat = 1;
}

def TermsAttr : TypedArrayAttrBase<Sched_TermAttr, "terms">;
def HasTerms : NativeOpTrait<"HasTerms"> { let cppNamespace = "::ccc"; }

// An op whose contents are terms. `syntax` (see OpSyntax.h) gives its parser,
// printer and verifier, and `getters` names the terms, in order.
class TermOp<Dialect dialect, string mnemonic, string syntax,
             list<string> getters, list<Trait> traits = []>
    : Op<dialect, mnemonic, traits # [HasTerms, OpAsmOpInterface]> {
  // The sorts that terms after those of the syntax may have.
  string rest = "";
  // C++: the result's type, if there is one.
  string resultType = "";
  // C++: the result's name in printed IR.
  string resultName = "";
  int regionCount = 0;
  code moreDeclarations = "";

  let arguments = (ins TermsAttr:$terms, Variadic<AnyType>:$inputs);
  string termsFormat =
      [{custom<Terms>($terms, $inputs, type($inputs), "kSyntax")}];
  let assemblyFormat = termsFormat # " attr-dict";

  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "::ccc::Terms":$terms),
      "::ccc::addTerms($_state, terms);" #
      !if(!empty(resultType), "",
          "$_state.addTypes($_builder.getType<" # resultType # ">());") #
      !interleave(!listsplat("$_state.addRegion()->emplaceBlock();",
                             regionCount), "")>];

  let extraClassDeclaration =
      "static constexpr ::llvm::StringLiteral kSyntax = \"" # syntax # "\";\n" #
      "static constexpr ::llvm::StringLiteral kRest = \"" # rest # "\";\n" #
      !interleave(!foreach(i, !range(getters),
          "static constexpr unsigned k" # getters[i] # " = " # i # ";\n" #
          "::ccc::Term get" # getters[i] # "() { return ::ccc::decodeTerm(" #
          "getTerms()[" # i # "], getOperation()->getOperands()); }\n"), "") #
      !if(!empty(resultName), "",
          "void getAsmResultNames(::mlir::OpAsmSetValueNameFn set) {" #
          "set(getResult(), " # resultName # "); }\n") #
      !if(!and(!gt(regionCount, 0), !eq(dialect.name, "sched")),
          "static ::llvm::StringRef getDefaultDialect() { return \"sched\"; }\n",
          "") #
      moreDeclarations;
}

// What an algorithm and the program made from it have in common.
class ScheduleOp<Dialect dialect, string mnemonic>
    : TermOp<dialect, mnemonic,
             "[ chunks $index ] [ requires $index ] [ prefer $index ] " #
             "[ out_of_place ]",
             ["Chunks", "Requirement", "Preference", "OutOfPlace"],
             [IsolatedFromAbove, NoTerminator, SingleBlock, Symbol,
              HasParent<"::mlir::ModuleOp">]> {
  let arguments = (ins SymbolNameAttr:$sym_name,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       StrAttr:$collective_name, StrArrayAttr:$parameters,
                       DenseI64ArrayAttr:$defaults, TermsAttr:$terms);
  let regions = (region SizedRegion<1>:$body_region);
  let regionCount = 1;
  let builders = [OpBuilder<(ins "::mlir::DictionaryAttr":$header), [{
    $_state.addAttributes(header.getValue());
    $_state.addRegion()->emplaceBlock();
  }]>];
  let assemblyFormat = ?;
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let moreDeclarations = [{
    const ::ccc::CollectiveTraits &getCollective() {
      return ::ccc::traitsOf(*::ccc::parseCollective(getCollectiveName()));
    }
    /// The block arguments that hold the parameters.
    ::llvm::ArrayRef<::mlir::BlockArgument> getParameterValues() {
      return getBody()->getArguments().take_back(getParameters().size());
    }
    void getAsmBlockArgumentNames(::mlir::Region &region,
                                  ::mlir::OpAsmSetValueNameFn set) {
      ::ccc::nameScheduleArguments(region, getParameters(), set);
    }
  }];
}

#endif // CCC_SCHED_BASE_TD
