// The value of CCC_SCHEDULE: entries NAME[:param=value...], separated by
// commas. Blanks around any part do not matter.

#ifndef CCC_RUNTIME_CATALOG_SCHEDULEREQUEST_H
#define CCC_RUNTIME_CATALOG_SCHEDULEREQUEST_H

#include "format/Program.h"
#include "runtime/base/Error.h"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ccc {

struct ScheduleRequest {
  std::string name;
  std::map<std::string, int64_t> parameters;

  /// Whether the program is called NAME or NAME_<its collective>.
  bool matches(const Program &program) const;
  /// The one spelling of this entry.
  std::string str() const;
};

Result<ScheduleRequest> parseScheduleRequest(std::string_view entry);
Result<std::vector<ScheduleRequest>>
parseScheduleRequests(std::string_view list);

} // namespace ccc

#endif // CCC_RUNTIME_CATALOG_SCHEDULEREQUEST_H
