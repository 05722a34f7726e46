#include "format/Collective.h"

namespace ccc {

std::optional<Collective> parseCollective(std::string_view name) {
  for (const CollectiveTraits &traits : kCollectives)
    if (traits.name == name)
      return traits.collective;
  return std::nullopt;
}

} // namespace ccc
