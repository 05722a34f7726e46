#include "tools/ccc/BundleReport.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace ccc {
namespace {

using testing::HasSubstr;

Bundle storedBundle() { return readBundle(CCC_VERSION_1_BUNDLE).value(); }

TEST(BundleReport, TextHasEveryPart) {
  std::string text = reportAsText(storedBundle());
  for (const char *line :
       {"format version  1\n", "producer        ccc 0.1.0\n",
        "schedule        ring\n  collective    reduce_scatter\n",
        "  requires      size > 1\n", "  prefer        bytes < 4096\n",
        "  proven        2 shapes, out of place only\n",
        "ranks 3: ll, 4 slices, 2 channels, radix = -7, 2 nodes, reordered, ",
        "ranks 1024: simple; depth 2\n", "  proven        no shapes\n",
        "code object     x86-64-v2, 6 bytes\n",
        "source          a\"b , 1 byte, imported\n"})
    EXPECT_THAT(text, HasSubstr(line));
}

TEST(BundleReport, GroupsRanksIntoRanges) {
  Bundle bundle = storedBundle();
  Schedule &schedule = bundle.schedules[1];
  schedule.program.collective = Collective::Broadcast;
  for (uint32_t ranks : {64, 2, 3, 4, 7, 63})
    for (uint32_t root : {0U, ranks - 1})
      schedule.proofs.push_back({{ranks, root}, ranks == 7 ? 3U : 1U});
  EXPECT_THAT(
      reportAsText(bundle),
      HasSubstr("ranks 2-4,7,63-64, up to 2 roots each: simple; depth 3\n"));
}

TEST(BundleReport, ShowsWindowsAndProxyPrograms) {
  Bundle bundle = storedBundle();
  Schedule &schedule = bundle.schedules[0];
  schedule.proxy = schedule.program;
  schedule.proofs[0].window = 4;
  EXPECT_THAT(reportAsText(bundle),
              AllOf(HasSubstr("  proxy program 2 instructions\n"),
                    HasSubstr("ranks 1024: simple; depth 2, window 4\n")));
  auto schedules = nlohmann::json::parse(reportAsJson(bundle))["schedules"];
  EXPECT_EQ(schedules[0]["window"], 4);
  EXPECT_EQ(schedules[0]["proxy"]["instructions"], 2);
  EXPECT_TRUE(schedules[0]["proofs"][1]["window"].is_null());
  EXPECT_TRUE(schedules[1]["proxy"].is_null());
}

TEST(BundleReport, ListsStraightKernels) {
  Bundle bundle = storedBundle();
  bundle.schedules[0].straightKernels = {{8, 7, "ccc_ring_8ranks_1"}};
  EXPECT_THAT(
      reportAsText(bundle),
      HasSubstr("  straight-line 8 ranks, 7 slots: ccc_ring_8ranks_1\n"));
  auto report = nlohmann::json::parse(reportAsJson(bundle));
  EXPECT_EQ(report["schedules"][0]["straightKernels"].dump(),
            R"([{"ranks":8,"slots":7,"symbol":"ccc_ring_8ranks_1"}])");
}

TEST(BundleReport, JsonIsValidWhateverTheBytes) {
  Bundle bundle = storedBundle();
  auto report = nlohmann::json::parse(reportAsJson(bundle));
  EXPECT_EQ(std::stoull(report["checksum"].get<std::string>(), nullptr, 16),
            bundle.checksum);
  EXPECT_EQ(report["schedules"][0]["provenRanks"], "3,1024");
  EXPECT_EQ(report["schedules"][0]["depth"], 5);
  EXPECT_EQ(report["schedules"][0]["proofs"][1]["protocol"], "ll");
  EXPECT_TRUE(report["schedules"][1]["requires"].is_null());
  EXPECT_EQ(report["sources"][0]["path"], "caf\uFFFD.mlir");
}

} // namespace
} // namespace ccc
