// The text of the schedule files that a run has read, and diagnostics shown
// against it.

#ifndef CCC_COMPILER_DRIVER_SOURCES_H
#define CCC_COMPILER_DRIVER_SOURCES_H

#include "format/Bundle.h"
#include "format/Diagnostic.h"

#include <tl/expected.hpp>

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

class Sources {
public:
  /// Imports are looked for beside the importing file, then in these folders.
  explicit Sources(std::vector<std::string> importFolders)
      : importFolders(std::move(importFolders)) {}

  /// Takes `text` for the file's contents, as an editor has them. Before
  /// `read`.
  void replace(const std::string &path, std::string text);

  /// A file is read once, by whatever path. The result lives as long as this.
  tl::expected<const SourceFile *, Diagnostic> read(const std::string &path,
                                                    bool imported);
  tl::expected<const SourceFile *, Diagnostic>
  readImport(const std::string &path, const SourceLocation &from);
  /// As `read`, for a file that is in memory. It is never found by an import.
  tl::expected<const SourceFile *, Diagnostic>
  add(const std::string &path, std::string_view bytes, bool imported = false);

  std::vector<SourceFile> all() const { return {files.begin(), files.end()}; }

  /// As compilers do: place, severity and message, then the line with a caret.
  std::string render(const Diagnostic &diagnostic,
                     std::string_view severity) const;
  /// The source from `location` to the end of its line.
  std::string_view textAt(const SourceLocation &location) const;
  std::string_view lineAt(const SourceLocation &location) const;

private:
  std::vector<std::string> importFolders;
  std::deque<SourceFile> files;
  std::map<std::string, SourceFile *> byCanonicalPath;
  std::map<std::string, std::string> replacements;
};

} // namespace ccc

#endif // CCC_COMPILER_DRIVER_SOURCES_H
