// An `ll` flag comes round again after 2^31 messages, which no test can send.
// What makes that safe is that the receiver zeroes its slots long before. So
// this launches the kernels on links of its own, and looks into the slots.

#include "format/kernel/Launch.h"
#include "format/planner/Planner.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "runtime/gpu/Encoder.h"
#include "test/device/Fixture.h"

#include <algorithm>
#include <cstring>

namespace ccc::test {
namespace {

constexpr uint32_t kSlots = 4, kSlotBytes = 2048;
constexpr uint64_t kLong = kSlotBytes / 2, kShort = kernel::kPackBytes;

template <typename T>
std::span<const std::byte> bytesOf(const T &value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Two ranks of a one-shot allreduce, on one device.
class Cleaning : public testing::TestWithParam<std::tuple<const char *, bool>> {
protected:
  void SetUp() override {
    device = must(Device::open(std::get<0>(GetParam())));
    static const Bundle kBundle = decodeBundle(builtinBundleBytes()).value();
    const Schedule &schedule = *std::ranges::find(
        kBundle.schedules, "one_shot_allreduce",
        [](const Schedule &each) { return each.program.name; });
    std::string symbol = isStraight() ? schedule.straightKernels.at(0).symbol
                                      : std::string(kernel::kGeneralKernel);
    module = must(device->load(kBundle.codeObjects, {&symbol, 1}));
    arena = must(device->allocate(1 << 20, Device::Use::Links));
    for (kernel::Link &link : linkTo)
      link = {.headers = take(),
              .payloads = take(),
              .credit = take(),
              // The first cleaning is of the second round of slots.
              .flagOffset = kernel::kCleaningPeriod - kSlots,
              .slotBytes = kSlotBytes,
              .slots = kSlots,
              .protocol = static_cast<uint32_t>(Protocol::LL)};
    for (uint32_t rank : {0, 1})
      addRank(makePlan(schedule.program, {.ranks = 2, .tuning = kLatencyTuning},
                       rank, 0)
                  .value(),
              rank);
  }

  /// One call for each slot.
  void runRound(uint64_t bytes) {
    for (uint32_t slot = 0; slot < kSlots; ++slot)
      for (Rank &rank : ranks)
        launch(rank, bytes);
    for (Rank &rank : ranks)
      must(device->synchronize(rank.stream.get()));
  }

  /// In the slots of both links.
  size_t countFlags() {
    std::vector<uint64_t> words(size_t{kSlots} * kSlotBytes / 8);
    size_t flags = 0;
    for (const kernel::Link &link : linkTo) {
      must(device->download(std::as_writable_bytes(std::span(words)),
                            link.payloads));
      flags += std::ranges::count_if(words,
                                     [](uint64_t word) { return word >> 32; });
    }
    return flags;
  }

private:
  struct Rank {
    kernel::StraightLaunch launch;
    Owned stream;
  };

  static bool isStraight() { return std::get<1>(GetParam()); }
  Address take() {
    return arena.address + uint64_t{kSlots} * kSlotBytes * taken++;
  }

  void addRank(const Plan &plan, uint32_t rank) {
    ConnectedPlan connected{&plan};
    for (const LinkEnd &end : plan.links) {
      kernel::Link link =
          linkTo[end.direction == Direction::Send ? end.peer : rank];
      link.count = take();
      link.peer = end.peer;
      connected.links.push_back(link);
    }
    Address base = take();
    EncodedTables tables = encodeTables({&connected, 1}, kLong, base);
    must(device->upload(base, tables.bytes));
    kernel::StraightLaunch launch{
        .track = {.state = take(),
                  .stopped = take(),
                  .mailbox = take(),
                  .timeoutTicks = 60 * device->info().ticksPerSecond,
                  .blocks = 1,
                  .calls = sizeof(kernel::Track),
                  .callCount = 1},
        .call = {.lanes = tables.lanes,
                 .input = take(),
                 .output = take(),
                 .laneCount = 1,
                 .type = static_cast<uint32_t>(ElementType::F32)},
        .rank = rank,
        .linkCount = sizeOf(connected.links)};
    std::ranges::copy(connected.links, launch.links.begin());
    ranks.push_back({launch, must(device->createStream())});
  }

  void launch(Rank &rank, uint64_t bytes) {
    rank.launch.call.cut = {bytes, bytes, bytes, bytes};
    // A track and then its call are also the general kernel's work.
    kernel::Launch general;
    std::memcpy(general.work.data(), &rank.launch,
                sizeof(kernel::Track) + sizeof(kernel::Call));
    must(device->launch(module.kernels[0].function, 1, device->info().threads,
                        isStraight() ? bytesOf(rank.launch) : bytesOf(general),
                        rank.stream.get()));
  }

  std::shared_ptr<Device> device;
  Module module;
  DeviceMemory arena;
  uint32_t taken = 0;
  std::array<kernel::Link, 2> linkTo;
  std::vector<Rank> ranks;
};

TEST_P(Cleaning, RemovesTheFlagsThatShortMessagesLeave) {
  constexpr size_t kFlagsInByte = size_t{2} * kSlots / 4;
  runRound(kLong);
  EXPECT_EQ(countFlags(), kLong * kFlagsInByte);
  runRound(kShort);
  EXPECT_EQ(countFlags(), 0U);
  runRound(kShort);
  EXPECT_EQ(countFlags(), kShort * kFlagsInByte);
}

INSTANTIATE_TEST_SUITE_P(, Cleaning,
                         testing::Combine(testing::Values("emulator",
                                                          "emulator-hip"),
                                          testing::Bool()));

} // namespace
} // namespace ccc::test
