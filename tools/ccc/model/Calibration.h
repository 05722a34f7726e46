// Measures this machine's costs, for the simulator.

#ifndef CCC_TOOLS_CCC_MODEL_CALIBRATION_H
#define CCC_TOOLS_CCC_MODEL_CALIBRATION_H

#include "tools/ccc/model/Scenario.h"

namespace ccc {

/// Replaces the scenario's costs. The process must have one thread.
Status calibrate(Scenario &scenario);

} // namespace ccc

#endif // CCC_TOOLS_CCC_MODEL_CALIBRATION_H
