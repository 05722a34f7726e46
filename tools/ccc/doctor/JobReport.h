// Says what a running job's ranks are doing, and who holds up the others.

#ifndef CCC_TOOLS_CCC_DOCTOR_JOBREPORT_H
#define CCC_TOOLS_CCC_DOCTOR_JOBREPORT_H

#include "runtime/bootstrap/Checkup.h"

namespace ccc::doctor {

using JobReport = std::vector<checkup::Communicator>;

std::string jobAsText(const JobReport &report);
std::string jobAsJson(const JobReport &report);

} // namespace ccc::doctor

#endif // CCC_TOOLS_CCC_DOCTOR_JOBREPORT_H
