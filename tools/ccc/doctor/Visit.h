// Asks a running process about its jobs.

#ifndef CCC_TOOLS_CCC_DOCTOR_VISIT_H
#define CCC_TOOLS_CCC_DOCTOR_VISIT_H

#include "runtime/base/Error.h"
#include "tools/ccc/doctor/JobReport.h"

namespace ccc::doctor {

/// For a launcher it asks a descendant, and for a stopped rank a sibling.
/// cccInvalidArgument says that there is no job to ask.
Result<JobReport> visit(pid_t process);

} // namespace ccc::doctor

#endif // CCC_TOOLS_CCC_DOCTOR_VISIT_H
