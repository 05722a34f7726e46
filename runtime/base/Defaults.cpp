#include "runtime/base/Defaults.h"

#include "runtime/base/PerThread.h"
#include "runtime/base/SettingValues.h"

#include <algorithm>

namespace ccc::setting {
namespace {

struct ThreadDefaults {
  std::vector<Assignment> assignments;
};

} // namespace

Status setDefaults(std::span<const cccDefault_t> defaults) {
  std::vector<KnownName> names = listNames();
  std::vector<Assignment> assignments;
  for (const auto &[name, value, origin] : defaults) {
    if (!name || !value || !origin)
      return makeError(cccInvalidArgument,
                       "cccSetDefaults: a name, a value or an origin is NULL");
    auto known = std::ranges::find(names, name, &KnownName::name);
    if (known == names.end() || !known->mayBeInFile)
      return makeError(cccInvalidArgument, "cccSetDefaults: ", name,
                       " is no setting that can have a default");
    assignments.push_back({known->name, std::string(trim(value)), origin});
  }
  perThread<ThreadDefaults>().assignments = std::move(assignments);
  return {};
}

std::span<const Assignment> defaultsOfThisThread() {
  return perThread<ThreadDefaults>().assignments;
}

} // namespace ccc::setting
