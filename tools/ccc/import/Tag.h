// The attributes of one start tag, read with their types and ranges checked.

#ifndef CCC_TOOLS_CCC_IMPORT_TAG_H
#define CCC_TOOLS_CCC_IMPORT_TAG_H

#include "tools/ccc/import/Algo.h"

namespace ccc::msccl {

bool equalsIgnoringCase(std::string_view x, std::string_view y);

/// A bad attribute reads as its least value, and the first fault is kept.
class Tag {
public:
  /// `attributes` are names and values by turns, and end with null.
  Tag(const char **attributes, Position position)
      : position(position), attributes(attributes) {}

  /// Without the blanks around it.
  std::optional<std::string_view> find(std::string_view name) const;
  std::string_view text(std::string_view name);
  /// The attribute is required unless it has a `fallback`.
  int64_t number(std::string_view name, int64_t least, int64_t most,
                 std::optional<int64_t> fallback = std::nullopt);
  /// A number up to `most`, or kNone for -1 or no attribute.
  uint32_t indexOrNone(std::string_view name, uint32_t most) {
    return static_cast<uint32_t>(number(name, -1, most, -1));
  }
  bool flag(std::string_view name, bool fallback) {
    return number(name, 0, 1, fallback) != 0;
  }

  /// `name="value"`.
  std::string quote(std::string_view name) const;
  /// The pieces complete a sentence whose subject is the element.
  template <typename... Pieces>
  void refuse(const Pieces &...pieces) {
    if (fault.empty())
      fault = concat(pieces...);
  }

  Position position;
  std::string fault;

private:
  const char **attributes;
};

} // namespace ccc::msccl

#endif // CCC_TOOLS_CCC_IMPORT_TAG_H
