#include "emulator/driver/Knobs.h"

#include "emulator/engine/Engine.h"

#include <array>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>

namespace ccc::emulator {
namespace {

struct Number {
  std::string_view name;
  uint64_t Knobs::*member;
  uint64_t least;
  uint64_t most;
};

constexpr std::array kNumbers{
    Number{"DEVICES", &Knobs::devices, 0, kMostDevices},
    Number{"FIRST_DEVICE", &Knobs::firstDevice, 0, kMostDevices},
    Number{"MULTIPROCESSORS", &Knobs::multiprocessors, 1, 1024},
    Number{"MEMORY", &Knobs::memory, 0, uint64_t{1} << 40},
    Number{"PEER_ACCESS", &Knobs::peerAccess, 0, 1},
    Number{"PEER_RANGE", &Knobs::peerRange, 1, uint64_t{2} * kMostDevices},
    Number{"NVLINK", &Knobs::nvlink, 0, 1},
    Number{"RDMA", &Knobs::rdma, 0, 1},
    Number{"THREADS", &Knobs::threads, 32, kMostBlockThreads},
    Number{"CUBINS", &Knobs::cubins, 0, 1},
    Number{"HIP_VERSION", &Knobs::hipVersion, 0, INT_MAX},
    Number{"SLOW_ALLOCATION", &Knobs::slowAllocation, 0, 1},
    Number{"ALIASES", &Knobs::aliases, 0, 1},
    Number{"SEED", &Knobs::seed, 0, UINT64_MAX}};

std::optional<uint64_t> parse(std::string_view text) {
  uint64_t number = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return number;
}

bool complain(std::string_view name, const std::string &problem) {
  std::fprintf(stderr, "ccc emulator: CCC_EMULATOR_%s %s\n",
               std::string(name).c_str(), problem.c_str());
  return false;
}

} // namespace

bool Knobs::set(std::string_view name, const char *value) {
  std::string_view text = value ? value : "";
  if (name == "TARGET") {
    if (!text.empty() && !text.starts_with("gfx") &&
        !(text.starts_with("sm_") && parse(text.substr(3))))
      return complain(name, "must be like sm_86 or gfx90a");
    target = text;
    return true;
  }
  for (const Number &knob : kNumbers) {
    if (knob.name != name)
      continue;
    std::optional<uint64_t> number = parse(text);
    if (text.empty())
      number = Knobs().*knob.member;
    else if (!number || *number < knob.least || *number > knob.most)
      return complain(name, "must be a number from " +
                                std::to_string(knob.least) + " to " +
                                std::to_string(knob.most));
    this->*knob.member = *number;
    return true;
  }
  return complain(name, "is not a knob");
}

bool Knobs::readEnvironment() {
  auto read = [&](std::string_view name) {
    return set(name, getenv(("CCC_EMULATOR_" + std::string(name)).c_str()));
  };
  bool valid = read("TARGET");
  for (const Number &knob : kNumbers)
    valid &= read(knob.name);
  return valid;
}

bool Knobs::joins(int board, int other) const {
  return peerAccess && std::cmp_less_equal(std::abs(board - other), peerRange);
}

int Knobs::computeCapability() const {
  return target.starts_with("sm_") ? *parse(target.substr(3)) : 90;
}

std::string Knobs::amdChip() const {
  return target.starts_with("gfx") ? target : "gfx942";
}

} // namespace ccc::emulator
