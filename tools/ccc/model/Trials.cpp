#include "tools/ccc/model/Trials.h"

#include "tools/ccc/bench/Launched.h"

#include <bit>

namespace ccc {

/// One with no sizes ends the trials.
struct Trials::Order {
  size_t workload = 0;
  SizeSet sizes = 0;
  Knobs knobs;
  std::array<char, 1024> schedule{};
};

std::optional<bench::Failure> Trials::share(Order &order) {
  if (cccBroadcast(&order, &order, sizeof order, cccChar, 0, control.get(),
                   nullptr) == cccSuccess)
    return std::nullopt;
  return bench::Failure{kExitFailure, cccGetLastError(control.get())};
}

Trials::Outcomes Trials::carryOut(const Order &order) {
  auto force = [](const char *name, const std::string &value) {
    return value.empty() ? unsetenv(name) : setenv(name, value.c_str(), 1);
  };
  auto number = [](std::optional<uint32_t> value) {
    return value ? concat(*value) : "";
  };
  const Knobs &knobs = order.knobs;
  force("CCC_SCHEDULE", order.schedule.data());
  force("CCC_PROTOCOL",
        std::string(knobs.protocol ? nameOf(*knobs.protocol) : ""));
  force("CCC_SLICES", number(knobs.slices));
  force("CCC_CHANNELS", number(knobs.channels));
  force("CCC_SLICE_KIB", number(knobs.sliceKibibytes));

  bench::Options options = workloads[order.workload];
  options.cases.clear();
  for (SizeSet left = order.sizes; left != 0; left &= left - 1)
    options.cases.push_back(
        workloads[order.workload].cases[std::countr_zero(left)]);
  Outcomes outcomes = bench::runAsRank(std::move(options), control, localRank);
  if (!outcomes && outcomes.error().shared &&
      outcomes.error().status == kExitUsage)
    return {};
  return outcomes;
}

Trials::Outcomes Trials::run(size_t workload, const Contestant &contestant,
                             SizeSet sizes) {
  Order order{workload, sizes, contestant.knobs};
  contestant.schedule.copy(order.schedule.data(), order.schedule.size() - 1);
  if (std::optional<bench::Failure> failure = share(order))
    return tl::unexpected(*failure);
  return carryOut(order);
}

void Trials::dismiss() {
  if (Order last; control)
    share(last);
}

std::optional<bench::Failure> Trials::follow() {
  for (Order order;;) {
    if (std::optional<bench::Failure> failure = share(order))
      return failure;
    if (order.sizes == 0)
      return std::nullopt;
    if (Outcomes outcomes = carryOut(order); !outcomes)
      return outcomes.error();
  }
}

} // namespace ccc
