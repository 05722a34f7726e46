#include "format/Element.h"

namespace ccc {

std::optional<Operator> parseOperator(std::string_view name) {
  for (size_t i = 0; i < kOperatorNames.size(); ++i)
    if (kOperatorNames[i] == name)
      return static_cast<Operator>(i);
  return std::nullopt;
}

} // namespace ccc
