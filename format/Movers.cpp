// Bundles are looked up by these names, so they are part of the file format.

#include "format/Movers.h"

#include "format/Text.h"

namespace ccc {

static std::string_view nameOf(MoverShape shape) {
  constexpr std::array<std::string_view, kMoverShapes> kNames = {
      "single", "double", "general", "streaming"};
  return kNames[static_cast<size_t>(shape)];
}

std::string moverName(ElementType type, Operator op, MoverShape shape) {
  if (op == Operator::PreMulSum)
    op = Operator::Sum;
  const ElementTraits &traits =
      traitsOf(isBitwise(op) ? ElementType::I8 : type);
  // Only comparing and dividing depend on the sign.
  bool signless = traits.isInteger() && op != Operator::Max &&
                  op != Operator::Min && op != Operator::Average;
  std::string typeName =
      signless ? concat('i', traits.bytes * 8) : std::string(traits.name);
  return concat("ccc_", nameOf(op), '_', typeName, '_', nameOf(shape));
}

std::string copyMoverName(MoverShape shape) {
  return concat("ccc_copy_", nameOf(shape));
}

std::string ownMoverName(size_t position) {
  return concat("ccc_own_", position);
}

std::string converterName(ElementType from, ElementType to) {
  return concat("ccc_convert_", traitsOf(from).name, '_', traitsOf(to).name);
}

} // namespace ccc
