#include "format/OwnOperator.h"

#include "format/Text.h"

#include <algorithm>
#include <bit>
#include <cctype>

namespace ccc {

static uint32_t alignedTo(uint32_t offset, uint32_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

uint32_t OwnOperator::offsetOf(size_t field) const {
  uint32_t offset = 0;
  for (size_t i = 0; i < field; ++i)
    offset = alignedTo(offset + traitsOf(fields[i]).bytes,
                       traitsOf(fields[i + 1]).bytes);
  return offset;
}

uint32_t OwnOperator::alignment() const {
  uint32_t widest = 1;
  for (ElementType field : fields)
    widest = std::max(widest, traitsOf(field).bytes);
  return widest;
}

uint32_t OwnOperator::bytes() const {
  return alignedTo(offsetOf(fields.size() - 1) + traitsOf(fields.back()).bytes,
                   alignment());
}

std::string OwnOperator::describeFields() const {
  auto nameOfField = [](ElementType field) { return traitsOf(field).name; };
  return concat('(', commaSeparated(fields, nameOfField), ')');
}

std::string OwnOperator::findFault() const {
  auto isPlain = [](unsigned char c) {
    return c == '_' || (c < 0x80 && std::isalnum(c));
  };
  if (name.empty() || !std::ranges::all_of(name, isPlain))
    return "an operator's name has only letters, digits and '_'";
  if (std::ranges::count(kOperatorNames, name))
    return concat("'", name, "' is the name of a built-in operator");
  if (fields.empty())
    return "an operator's element needs at least one field";
  // Blocks are cut at multiples of kMostElementBytes.
  if (bytes() > kMostElementBytes)
    return concat("the element has ", bytes(), " bytes; the limit is ",
                  kMostElementBytes);
  if (!std::has_single_bit(bytes()))
    return concat("the element ", describeFields(), " has ", bytes(),
                  " bytes; add a field, to make it ", std::bit_ceil(bytes()));
  return {};
}

} // namespace ccc
