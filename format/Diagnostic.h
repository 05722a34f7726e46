// A finding about a schedule, tied to its source.

#ifndef CCC_FORMAT_DIAGNOSTIC_H
#define CCC_FORMAT_DIAGNOSTIC_H

#include "format/Text.h"

#include <cstdint>
#include <string>
#include <vector>

namespace ccc {

struct SourceLocation {
  std::string file;
  /// Both count from 1. A line of 0 means that the place is unknown.
  uint32_t line = 0;
  uint32_t column = 0;

  std::string str() const { return concat(file, ':', line, ':', column); }
  bool operator==(const SourceLocation &) const = default;
};

struct Diagnostic {
  struct Note {
    SourceLocation location;
    std::string message;
  };

  SourceLocation location;
  std::string message;
  std::vector<Note> notes;

  /// The plain form, for readers that do not have the source text.
  std::string str() const {
    auto place = [](const SourceLocation &at) {
      return at.line ? at.str() + ": " : std::string();
    };
    std::string text = place(location) + message;
    for (const Note &note : notes)
      text += concat('\n', place(note.location), "note: ", note.message);
    return text;
  }
};

} // namespace ccc

#endif // CCC_FORMAT_DIAGNOSTIC_H
