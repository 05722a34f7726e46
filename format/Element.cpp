#include "format/Element.h"

namespace ccc {

std::vector<Reduction> allReductions() {
  std::vector<Reduction> reductions;
  for (const ElementTraits &element : kElementTypes)
    for (size_t op = 0; op < kOperatorNames.size(); ++op)
      if (hasOperator(element.type, static_cast<Operator>(op)))
        reductions.push_back({element.type, static_cast<Operator>(op)});
  return reductions;
}

std::vector<Reduction> portableReductions() {
  std::vector<Reduction> reductions = allReductions();
  std::erase_if(reductions, [](Reduction reduction) {
    return traitsOf(reduction.type).reducesOnlyOnHost();
  });
  return reductions;
}

} // namespace ccc
