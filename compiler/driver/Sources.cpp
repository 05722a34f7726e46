#include "compiler/driver/Sources.h"

#include "compiler/driver/Screening.h"
#include "format/Files.h"
#include "format/Limits.h"

#include <algorithm>
#include <filesystem>
#include <optional>

namespace ccc {

namespace fs = std::filesystem;

/// Drops a byte order mark, and makes every line end in one '\n'.
static std::string normalise(std::string_view raw) {
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; raw.starts_with(kMark))
    raw.remove_prefix(kMark.size());
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i)
    if (raw[i] != '\r')
      text += raw[i];
    else if (i + 1 == raw.size() || raw[i + 1] != '\n')
      text += '\n';
  return text;
}

static std::string keyOfPath(const std::string &path) {
  std::error_code unresolved;
  std::string canonical = fs::canonical(path, unresolved).string();
  return unresolved ? path : canonical;
}

void Sources::replace(const std::string &path, std::string text) {
  replacements[keyOfPath(path)] = std::move(text);
}

tl::expected<const SourceFile *, Diagnostic>
Sources::read(const std::string &path, bool imported) {
  std::string key = keyOfPath(path);
  if (auto known = byCanonicalPath.find(key); known != byCanonicalPath.end()) {
    known->second->imported &= imported;
    return known->second;
  }
  auto replaced = replacements.find(key);
  auto raw = replaced == replacements.end()
                 ? readFile(path, limits::kSourceBytes)
                 : replaced->second;
  if (raw && raw->size() > limits::kSourceBytes)
    raw = tl::unexpected(
        concat(path, ": it has more than ", limits::kSourceBytes, " bytes"));
  if (!raw)
    return tl::unexpected(Diagnostic{{}, raw.error()});
  auto file = add(path, *raw, imported);
  if (file)
    byCanonicalPath[key] = &files.back();
  return file;
}

tl::expected<const SourceFile *, Diagnostic>
Sources::add(const std::string &path, std::string_view bytes, bool imported) {
  SourceFile &file = files.emplace_back(path, normalise(bytes), imported);
  if (std::optional<Diagnostic> problem = findUnparsable(file))
    return tl::unexpected(*problem);
  return &file;
}

tl::expected<const SourceFile *, Diagnostic>
Sources::readImport(const std::string &path, const SourceLocation &from) {
  std::vector<fs::path> folders{fs::path(from.file).parent_path()};
  folders.insert(folders.end(), importFolders.begin(), importFolders.end());
  Diagnostic missing{from, concat("cannot find \"", path, '"')};
  for (const fs::path &folder : folders) {
    std::string candidate = (folder / path).lexically_normal().string();
    if (std::error_code ignored; !fs::is_regular_file(candidate, ignored)) {
      missing.notes.push_back({{}, "tried " + candidate});
      continue;
    }
    auto file = read(candidate, /*imported=*/true);
    if (!file && file.error().location.line == 0)
      file.error().location = from;
    return file;
  }
  return tl::unexpected(missing);
}

std::string_view Sources::lineAt(const SourceLocation &location) const {
  auto file = std::ranges::find(files, location.file, &SourceFile::path);
  if (file == files.end() || location.line == 0)
    return {};
  std::string_view rest = file->text;
  for (uint32_t line = 1; line < location.line; ++line) {
    size_t end = rest.find('\n');
    if (end == std::string_view::npos)
      return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

std::string_view Sources::textAt(const SourceLocation &location) const {
  std::string_view line = lineAt(location);
  return line.substr(std::min<size_t>(line.size(), location.column - 1));
}

std::string Sources::render(const Diagnostic &diagnostic,
                            std::string_view severity) const {
  const SourceLocation &at = diagnostic.location;
  std::string text = concat(at.line ? at.str() : "ccc", ": ", severity, ": ",
                            diagnostic.message, '\n');
  constexpr size_t kLongestShownLine = 400;
  if (std::string_view line = lineAt(at);
      !line.empty() && line.size() <= kLongestShownLine) {
    std::string margin(line.substr(0, at.column - 1));
    std::ranges::replace_if(margin, [](char c) { return c != '\t'; }, ' ');
    text += concat(line, '\n', margin, "^\n");
  }
  for (const Diagnostic::Note &note : diagnostic.notes)
    text += concat(note.location.line ? note.location.str() + ": " : "",
                   "note: ", note.message, '\n');
  return text;
}

} // namespace ccc
