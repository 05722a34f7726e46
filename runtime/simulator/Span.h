// One run of a row in a simulation.

#ifndef CCC_RUNTIME_SIMULATOR_SPAN_H
#define CCC_RUNTIME_SIMULATOR_SPAN_H

#include <cstdint>
#include <vector>

namespace ccc::simulator {

struct Span {
  uint32_t rank = 0;
  /// Of that rank's plan.
  uint32_t row = 0;
  /// In seconds.
  double start = 0, end = 0;
  /// Of its messages, in the order of its destinations.
  std::vector<double> arrivals;
};

} // namespace ccc::simulator

#endif // CCC_RUNTIME_SIMULATOR_SPAN_H
