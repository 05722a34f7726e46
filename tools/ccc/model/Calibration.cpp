#include "tools/ccc/model/Calibration.h"
namespace ccc {
Status calibrate(Scenario &) { return {}; }
} // namespace ccc
