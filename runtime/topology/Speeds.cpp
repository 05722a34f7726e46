#include "runtime/topology/Speeds.h"

#include <charconv>

namespace ccc::topo {

double pciSpeed(double gigatransfers, uint32_t lanes) {
  double rate = gigatransfers > 0 ? gigatransfers : 8;
  // The first two generations spend a fifth on their line code.
  double bytesPerTransfer = rate < 8 ? 0.075 : 0.09375;
  return rate * 1e9 * bytesPerTransfer * (lanes ? lanes : 16);
}

double portSpeed(int64_t megabits) {
  // Some Slingshot drivers count kilobits. No port has 10 Tbit/s.
  while (megabits >= 10'000'000)
    megabits /= 1000;
  constexpr double kPayloadBytesOfMegabit = 120'000;
  return kPayloadBytesOfMegabit * (megabits > 0 ? megabits : 10'000);
}

double nvLinkSpeed(std::string_view architecture) {
  int sm = 0;
  if (architecture.starts_with("sm_"))
    std::from_chars(architecture.begin() + 3, architecture.end(), sm);
  if (sm >= 100)
    return 40.1e9;
  if (sm >= 90)
    return 20.6e9;
  if (sm == 86)
    return 12e9;
  return sm >= 60 && sm < 70 ? 18e9 : 20e9;
}

double xgmiSpeed(std::string_view architecture) {
  if (architecture.starts_with("gfx94") || architecture.starts_with("gfx95"))
    return 48e9;
  return architecture.starts_with("gfx90a") ? 36e9 : 24e9;
}

double speedBetweenCpus(std::string_view arch, std::string_view vendor,
                        int64_t family, int64_t model) {
  constexpr int64_t kSkylake = 0x55, kSapphire = 0x8f, kEmerald = 0xcf;
  if (arch == "ppc64")
    return 32e9;
  if (vendor == "authenticamd")
    return 16e9;
  if (vendor != "genuineintel" || family != 6 || model < kSkylake)
    return 6e9;
  return model >= kEmerald ? 40e9 : model >= kSapphire ? 22e9 : 10e9;
}

} // namespace ccc::topo
