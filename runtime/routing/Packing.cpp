#include "runtime/routing/Packing.h"

#include <algorithm>
#include <numeric>

namespace ccc::topo {
namespace {

/// How many times its first try an order may take before others make way.
constexpr int64_t kTriesOfAnOrder = 6;
constexpr uint32_t kMostEvicted = 3;
constexpr double kDoesNotFit = -1;

} // namespace

Packing::Packing(const NodeProblem &problem, const Pins &pins)
    : problem(problem), pins(pins), choices(problem.map().seats()) {
  const NodeMap &map = problem.map();
  for (uint32_t seat = 0; seat < map.seats(); ++seat) {
    uint32_t twin = 0;
    while (map.placeOf(twin) != map.placeOf(seat) ||
           (map.nics() && map.nicOf(twin, 0) != map.nicOf(seat, 0)))
      ++twin;
    twins.push_back(twin);
  }
  constexpr int64_t kTypicalRoute = 8;
  for (const Position &position : problem.positions())
    orderSteps += map.seats() + (sizeOf(position.ties) + 1) * kTypicalRoute *
                                    (map.distinctPlaces() / 2 + 1);
}

void Packing::setLimits(double rate) {
  rooms.clear();
  for (uint32_t resource = 0; resource < problem.resources(); ++resource)
    rooms.push_back(problem.limitOf(resource, sizeOf(orders), rate));
  for (const NodeProblem::Group &group : problem.groups()) {
    Load room = 0;
    for (uint32_t resource : group.resources)
      room += rooms[resource];
    rooms.push_back(room);
  }
  limits = rooms;
  perRoom.clear();
  for (Load room : rooms)
    perRoom.push_back(1.0 / std::max<Load>(room, 1));
  taken += 2 * sizeOf(rooms);
}

void Packing::reserveForOthers() {
  Load others = sizeOf(vacant) - 1;
  for (uint32_t i = problem.resources(); const auto &group : problem.groups()) {
    limits[i] = rooms[i] - others * group.demand;
    ++i;
  }
  taken += sizeOf(problem.groups());
}

/// The fuller a resource, the dearer, so that the load spreads.
double Packing::costOf(const Position &position, uint32_t seat) {
  double cost = 0;
  bool fits = true;
  auto charge = [&](uint32_t resource, Load weight) {
    Load load = loads[resource] + weight;
    double fullness = load * perRoom[resource];
    cost += weight * perRoom[resource] * (1 + 4 * fullness * fullness);
    fits &= load <= limits[resource];
    ++taken;
  };
  // The flows to positions that are filled later will need room here too.
  auto [out, in] = problem.portsOf(seat);
  if (out != kNone)
    charge(out, position.sent);
  if (in != kNone)
    charge(in, position.received);
  orders[current][position.index] = seat;
  problem.forEachFlow(position, orders[current], current,
                      [&](const std::vector<uint32_t> &route, Load weight) {
                        for (size_t i = 0; fits && i < route.size(); ++i)
                          charge(route[i], weight);
                      });
  return fits ? cost : kDoesNotFit;
}

/// Whether all that it touches is within its limit.
bool Packing::book(const Position &position, Load times) {
  bool fits = true;
  problem.forEachFlow(position, orders[current], current,
                      [&](const std::vector<uint32_t> &route, Load weight) {
                        for (uint32_t resource : route) {
                          loads[resource] += times * weight;
                          fits &= loads[resource] <= limits[resource];
                        }
                        taken += sizeOf(route);
                      });
  return fits;
}

void Packing::listChoices(uint32_t depth) {
  const NodeMap &map = problem.map();
  const Position &position = problem.positions()[depth];
  Pin pin = pins.empty() ? Pin() : pins[current][position.index];
  std::vector<Choice> &list = choices[depth];
  list.clear();
  if (hinted) {
    uint32_t seat = (*hinted)[position.index];
    if (pin.admits(map, seat, current))
      list.push_back({0, seat});
    return;
  }
  isListed.assign(map.seats(), false);
  taken += map.seats();
  for (uint32_t seat = 0; seat < map.seats(); ++seat) {
    // Of seats that are alike, one is enough to try.
    uint32_t kind = position.usesNetwork() ? twins[seat] : map.placeOf(seat);
    if (isSeated[seat] || isListed[kind] || !pin.admits(map, seat, current))
      continue;
    isListed[kind] = true;
    if (double cost = costOf(position, seat); cost != kDoesNotFit)
      list.push_back({cost * (1024 + random() % 256), seat});
  }
}

bool Packing::fillFrom(uint32_t depth) {
  if (depth == choices.size())
    return true;
  const Position &position = problem.positions()[depth];
  listChoices(depth);
  for (std::vector<Choice> &list = choices[depth];
       !list.empty() && taken < deadline;) {
    auto cheapest = std::ranges::min_element(list, {}, &Choice::cost);
    uint32_t seat = cheapest->seat;
    list.erase(cheapest);
    orders[current][position.index] = seat;
    isSeated[seat] = true;
    if (book(position, 1) && fillFrom(depth + 1))
      return true;
    book(position, -1);
    isSeated[seat] = false;
  }
  return false;
}

/// With a hint, that order or none.
bool Packing::fit(uint32_t channel, const Order *hint) {
  reserveForOthers();
  current = channel;
  hinted = hint;
  deadline = taken + kTriesOfAnOrder * orderSteps;
  isSeated.assign(choices.size(), false);
  if (!fillFrom(0))
    return false;
  std::erase(vacant, channel);
  return true;
}

void Packing::evict() {
  for (uint32_t count = 1 + random() % kMostEvicted;
       count > 0 && vacant.size() < orders.size();) {
    current = random() % orders.size();
    if (std::ranges::count(vacant, current))
      continue;
    for (const Position &position : problem.positions())
      book(position, -1);
    vacant.push_back(current);
    --count;
  }
}

std::optional<Orders> Packing::find(uint32_t channels, double rate,
                                    const Orders &hints, int64_t steps) {
  orders.assign(channels, Order(choices.size()));
  vacant.resize(channels);
  std::iota(vacant.begin(), vacant.end(), 0);
  loads = problem.noLoads();
  int64_t end = taken + steps;
  setLimits(rate);
  for (uint32_t channel = 0; channel < channels && !hints.empty(); ++channel)
    fit(channel, &hints[channel % hints.size()]);
  while (!vacant.empty()) {
    if (taken > end)
      return std::nullopt;
    if (!fit(vacant.front(), nullptr))
      evict();
  }
  return orders;
}

} // namespace ccc::topo
