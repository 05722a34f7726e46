#include "compiler/driver/Frontend.h"

#include "compiler/codegen/planner/Bytecode.h"
#include "compiler/passes/Passes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

#include <mutex>

using namespace mlir;

namespace ccc {

static SourceLocation locate(Location location) {
  auto known = location->findInstanceOf<FileLineColLoc>();
  if (!known)
    return {};
  return {known.getFilename().str(), known.getLine(), known.getColumn()};
}

/// What to write instead of an operator that MLIR's lexer has no token for.
static StringRef hintFor(StringRef text) {
  static constexpr std::array<std::pair<StringLiteral, StringLiteral>, 9>
      kHints = {{{"!=", "write 'ne' for '!='"},
                 {"!", "write 'not' for '!'"},
                 {"% ", "write 'mod' for '%'"},
                 {"^", "write 'xor' for '^'"},
                 {"&", "write 'and' for '&' and '&&'"},
                 {"|", "write 'or' for '|' and '||'"},
                 {"= ", "to compare, write '=='"},
                 {"#", "a comment starts with '//'"},
                 {";", "statements need no ';'"}}};
  for (auto [start, hint] : kHints)
    if (text.ltrim().starts_with(start))
      return hint;
  if (!text.empty() && !llvm::isPrint(text.front()))
    return "only comments and strings may have characters outside ASCII, such "
           "as "
           "a no-break space or a curly quote";
  return {};
}

/// What one of MLIR's own messages means for a schedule.
static StringRef explanationOf(StringRef message) {
  if (message.contains("undeclared SSA value"))
    return "a name is known only within the braces that define it; to keep "
           "data "
           "for a later step, store it in scratch";
  if (message.contains("does not dominate"))
    return "a name must be defined before it is used";
  if (message.contains("redefinition of SSA value"))
    return "a name cannot be assigned twice; to add up over a loop, write "
           "'reduce { for ... { take ... } }'";
  if (message.contains("expects different type") && message.contains("!sched"))
    return message.contains("'!sched.value' vs '!sched.buffer'")
               ? "say which chunks of the buffer, such as %in[0] or %in[*]"
               : "indices, teams, buffers and values cannot stand for each "
                 "other";
  return {};
}

struct ParsedFile::State {
  explicit State(Sources &sources)
      : sources(sources), context(MLIRContext::Threading::DISABLED) {
    context.loadDialect<sched::SchedDialect, plan::PlanDialect>();
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler(
        [this](mlir::Diagnostic &reported) { keep(reported); });
  }

  /// Later errors mostly follow from the first.
  void keep(mlir::Diagnostic &reported) {
    if (error || reported.getSeverity() != DiagnosticSeverity::Error)
      return;
    std::string message = reported.str();
    // The caret shows which statement it is.
    if (StringRef rest = message; rest.consume_front("custom op 'sched."))
      message = rest.split("' ").second.str();
    error = {locate(reported.getLocation()), message};
    for (mlir::Diagnostic &note : reported.getNotes())
      error->notes.push_back({locate(note.getLocation()), note.str()});
    for (StringRef hint :
         {hintFor(sources.textAt(error->location)), explanationOf(message)})
      if (!hint.empty())
        error->notes.push_back({{}, hint.str()});
  }

  tl::unexpected<Diagnostic> takeError() {
    return tl::unexpected(std::exchange(error, std::nullopt)
                              .value_or(Diagnostic{{}, "internal error"}));
  }

  /// Appends the file's top-level ops to the module.
  LogicalResult append(const SourceFile &file, bool imported) {
    llvm::SourceMgr buffers;
    buffers.AddNewSourceBuffer(
        llvm::MemoryBuffer::getMemBuffer(file.text, file.path), SMLoc());
    OwningOpRef<ModuleOp> parsed = ModuleOp::create(UnknownLoc::get(&context));
    Block *top = parsed->getBody();
    if (failed(parseAsmSourceFile(
            buffers, top, ParserConfig(&context, /*verifyAfterParse=*/false))))
      return failure();
    // Printed IR comes wrapped in a module.
    if (llvm::hasSingleElement(*top) && isa<ModuleOp>(top->front()) &&
        top->front().getNumRegions() == 1 &&
        top->front().getRegion(0).hasOneBlock())
      top = &top->front().getRegion(0).front();
    for (Operation &op : llvm::make_early_inc_range(*top)) {
      if (!isa<sched::AlgorithmOp, sched::FuncOp, sched::ImportOp,
               sched::OperatorOp>(op))
        return op.emitError("expected sched.algorithm, sched.func, "
                            "sched.import or sched.operator at the top of a "
                            "file");
      if (imported && isa<sched::OperatorOp>(op))
        continue;
      if (imported && isa<sched::AlgorithmOp>(op))
        SymbolTable::setSymbolVisibility(&op, SymbolTable::Visibility::Private);
      op.moveBefore(module->getBody(), module->getBody()->end());
    }
    return success();
  }

  LogicalResult load(const SourceFile &root) {
    module = ModuleOp::create(UnknownLoc::get(&context));
    DenseSet<const SourceFile *> loaded{&root};
    if (failed(append(root, /*imported=*/false)))
      return failure();
    while (!module->getOps<sched::ImportOp>().empty()) {
      sched::ImportOp import = *module->getOps<sched::ImportOp>().begin();
      if (failed(mlir::verify(import)))
        return failure();
      auto file = sources.readImport(import.getPath().name.str(),
                                     locate(import.getLoc()));
      if (!file) {
        error = file.error();
        return failure();
      }
      import.erase();
      if (loaded.insert(*file).second && failed(append(**file, true)))
        return failure();
    }
    return mlir::verify(*module);
  }

  Sources &sources;
  std::mutex mutex;
  MLIRContext context;
  OwningOpRef<ModuleOp> module;
  std::vector<Formula> formulas;
  std::optional<Diagnostic> error;
};

ParsedFile::ParsedFile(Sources &sources)
    : state(std::make_unique<State>(sources)) {}
ParsedFile::ParsedFile(ParsedFile &&) noexcept = default;
ParsedFile::~ParsedFile() = default;

tl::expected<ParsedFile, Diagnostic> ParsedFile::parse(const SourceFile &file,
                                                       Sources &sources) {
  ParsedFile parsed(sources);
  if (failed(parsed.state->load(file)))
    return parsed.state->takeError();
  if (parsed.state->module->getBody()->empty())
    return tl::unexpected(Diagnostic{{}, file.path + " defines nothing"});
  for (auto op : parsed.state->module->getOps<sched::OperatorOp>())
    parsed.state->formulas.emplace_back(op.toFormula()).location =
        locate(op.getLoc());
  return parsed;
}

const std::vector<Formula> &ParsedFile::formulas() const {
  return state->formulas;
}

tl::expected<ParsedFile::Lowered, Diagnostic>
ParsedFile::lower(const Optimisations &optimisations, bool print) const {
  std::scoped_lock lock(state->mutex);
  OwningOpRef<ModuleOp> module = state->module->clone();
  PassManager passes(&state->context);
  buildPipeline(passes, optimisations);
  if (failed(passes.run(*module)))
    return state->takeError();

  Lowered lowered;
  for (auto source : module->getOps<plan::ProgramOp>()) {
    plan::ProgramOp ends = proxyAfter(source);
    if (!ends)
      continue;
    FailureOr<Program> program = emitBytecode(source);
    FailureOr<Program> proxy = emitBytecode(ends);
    if (failed(program) || failed(proxy))
      return state->takeError();
    for (const Formula &formula : llvm::reverse(state->formulas))
      if (!formula.declared.commutative &&
          traitsOf(program->collective).reduces)
        program->keepsOrderFor = formula.declared.name;
    lowered.schedules.push_back(
        {.program = std::move(*program), .proxy = std::move(proxy)});
    llvm::raw_string_ostream os(lowered.plans.emplace_back());
    if (!print)
      continue;
    auto flags = OpPrintingFlags().assumeVerified().useLocalScope();
    source->print(os, flags);
    ends->print(os << '\n', flags);
  }
  return lowered;
}

} // namespace ccc
