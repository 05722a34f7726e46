#include "tools/ccc-compiler/lsp/Findings.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ccc::lsp {

/// The protocol counts columns in UTF-16.
static int lengthInUtf16(llvm::StringRef text) {
  int length = 0;
  for (unsigned char byte : text)
    length += int((byte & 0xc0) != 0x80) + int(byte >= 0xf0);
  return length;
}

/// From the place to the end of its line's code.
static wire::Range rangeAt(const SourceLocation &at, const Sources &sources) {
  if (at.line == 0)
    return {};
  llvm::StringRef line = sources.lineAt(at);
  llvm::StringRef before = line.take_front(at.column - 1);
  llvm::StringRef code = line.substr(before.size()).split("//").first.rtrim();
  int number = static_cast<int>(at.line) - 1, start = lengthInUtf16(before);
  return {{number, start}, {number, start + lengthInUtf16(code)}};
}

/// The import that names `other`; failing that the first, which may lead to it.
static SourceLocation findImportOf(const std::string &other,
                                   const Sources &sources,
                                   const std::string &path) {
  std::string name = llvm::sys::path::filename(other).str() + '"';
  SourceLocation first{path};
  for (const SourceFile &file : sources.all()) {
    if (file.path != path)
      continue;
    SourceLocation at{path};
    for (llvm::StringRef line : llvm::split(file.text, '\n')) {
      ++at.line;
      at.column = line.size() - line.ltrim().size() + 1;
      if (!line.ltrim().starts_with("sched.import"))
        continue;
      if (line.contains('"' + name) || line.contains('/' + name))
        return at;
      if (first.line == 0)
        first = at;
    }
  }
  return first;
}

static SourceLocation anchorOf(const Diagnostic &diagnostic,
                               const Sources &sources,
                               const std::string &path) {
  if (diagnostic.location.line == 0 || diagnostic.location.file == path)
    return diagnostic.location;
  for (const Diagnostic::Note &note : diagnostic.notes)
    if (note.location.file == path)
      return note.location;
  return findImportOf(diagnostic.location.file, sources, path);
}

static wire::Diagnostic toFinding(const Diagnostic &diagnostic,
                                  wire::DiagnosticSeverity severity,
                                  const Sources &sources,
                                  const std::string &path) {
  const SourceLocation &at = diagnostic.location;
  wire::Diagnostic finding{
      .range = rangeAt(anchorOf(diagnostic, sources, path), sources),
      .severity = severity,
      .source = "ccc",
      .message = diagnostic.message};
  auto &related = finding.relatedInformation.emplace();
  auto relate = [&](const SourceLocation &place, const std::string &message) {
    llvm::SmallString<128> file(place.file);
    if (place.line == 0 || llvm::sys::fs::make_absolute(file))
      return;
    if (auto uri = llvm::expectedToOptional(wire::URIForFile::fromFile(file)))
      related.emplace_back(wire::Location(*uri, rangeAt(place, sources)),
                           message);
  };
  if (at.line != 0 && at.file != path) {
    finding.message.insert(
        0, concat(llvm::sys::path::filename(at.file), ':', at.line, ": "));
    relate(at, diagnostic.message);
  }
  // Not every editor shows related places, so the message has the notes too.
  for (const Diagnostic::Note &note : diagnostic.notes) {
    finding.message += concat("\nnote: ", note.message);
    relate(note.location, note.message);
  }
  return finding;
}

std::vector<wire::Diagnostic> toFindings(const Diagnostic &error,
                                         const Sources &sources,
                                         const std::string &path) {
  return {toFinding(error, wire::DiagnosticSeverity::Error, sources, path)};
}

std::vector<wire::Diagnostic> toFindings(const std::vector<Verdict> &verdicts,
                                         bool isWhole, const Sources &sources,
                                         const std::string &path) {
  using enum wire::DiagnosticSeverity;
  std::vector<wire::Diagnostic> findings;
  for (const Verdict &verdict : verdicts) {
    if (verdict.warning)
      findings.push_back(toFinding(*verdict.warning, Warning, sources, path));
    if (!verdict.refutation)
      continue;
    // Past a limit nothing is known, and a later rank count may yet apply.
    bool isOpen = verdict.refutation->check == Check::Limit;
    if (isWhole || !isOpen)
      findings.push_back(toFinding(verdict.refutation->diagnostic,
                                   isOpen ? Warning : Error, sources, path));
  }
  return findings;
}

} // namespace ccc::lsp
