#include "test/topology/MadeUpNode.h"

namespace ccc::topo {
namespace {

/// As a cloud image has it: three GPUs and two NICs, known by their classes.
constexpr std::string_view kCloudFile = R"(<system version="1">
  <cpu numaid="1" affinity="f">
    <pci busid="ffff:ff:01.0" class="0x060400" link_speed="8 GT/s">
      <pci busid="0000:0A:00.0" class="0x030200" link_speed="8 GT/s"/>
      <pci busid="0000:0b:00.0" class="0x030200"/>
      <pci busid="0000:0c:00.0" class="0x020700"/>
    </pci>
    <pci busid="ffff:ff:02.0" class="0x060400">
      <pci busid="0000:0d:00.0" class="0x030200"/>
      <pci busid="0000:0e:00.0" class="0x020700"/>
    </pci>
  </cpu></system>)";

FoundDevice foundAt(const std::string &busId, std::string_view xml) {
  return {orThrow(parseXml(xml, "found")),
          busId,
          {{"pci", {{"busid", busId}, {"link_speed", "32 GT/s"}}}},
          0};
}

FoundDevice linkedGpu(const std::string &busId, int number) {
  return foundAt(busId,
                 concat("<gpu sm='80' gdr='1' dev='", number,
                        "'><nvlink count='12' tclass='0x068000'/></gpu>"));
}

Topology overlaid(std::string_view file, std::vector<FoundDevice> devices) {
  Findings findings{
      {{"cpu", {{"numaid", "0"}}},
       {"cpu", {{"numaid", "1"}, {"socket", "1"}, {"affinity", "1"}}}},
      std::move(devices)};
  Element merged = layOver(orThrow(parseXml(file, "f")), findings);
  return orThrow(parseTopology(toXml(merged), "merged"));
}

TEST(Overlay, TheFileWinsAndDetectionFillsIn) {
  Topology node = overlaid(
      kCloudFile, {linkedGpu("0000:0a:00.0", 0), linkedGpu("0000:0b:00.0", 1),
                   linkedGpu("0000:20:00.0", 2),
                   foundAt("0000:0c:00.0", "<net name='mlx5_0'/>")});
  EXPECT_EQ(listOf(node, PartKind::Gpu, &Part::busId),
            "0000:0a:00.0 0000:0b:00.0 0000:20:00.0");
  EXPECT_EQ(listOf(node, PartKind::Nic, &Part::name), "mlx5_0");
  EXPECT_EQ(listOf(node, PartKind::PciSwitch, &Part::busId), "ffff:ff:01.0");
  EXPECT_EQ(pathOf(node, "g0", "n0"), "PIX 12");
  EXPECT_EQ(pathOf(node, "g1", "n0"), "PIX 48");
  EXPECT_EQ(pathOf(node, "g0", "g2"), "NVL 240");
  EXPECT_EQ(pathOf(node, "g2", "c0"), "PHB 48");
  EXPECT_EQ(partOf(node, "c1").socket, 1);
  EXPECT_EQ(partOf(node, "c1").threads.size(), 4U);
}

TEST(Overlay, KeepsAKindOfWhichNoneWasDetected) {
  Topology node = overlaid(kCloudFile, {linkedGpu("0000:0d:00.0", 0)});
  EXPECT_EQ(node.all(PartKind::Gpu).size(), 1U);
  EXPECT_EQ(node.all(PartKind::Nic).size(), 2U);
}

TEST(Overlay, PlacesDevicesThatHaveNoClass) {
  Topology node = overlaid("<system><cpu numaid='1'><pci busid='0000:0a:00.0'/>"
                           "<pci busid='0000:0b:00.0'/></cpu></system>",
                           {linkedGpu("0000:0a:00.0", 0)});
  EXPECT_EQ(node.all(PartKind::Gpu).size(), 1U);
  EXPECT_EQ(pathOf(node, "g0", "c1"), "PHB 48");
}

TEST(Overlay, TheFilesLinksWinUnlessTheyOnlyLoop) {
  Topology node =
      overlaid(R"(<system><cpu numaid="0">
      <pci busid="0000:0a:00.0"><gpu><nvlink count="2" tclass="0x068000"/></gpu></pci>
      <pci busid="0000:0b:00.0"><gpu><nvlink target="0000:0b:00.0"/></gpu></pci>
    </cpu></system>)",
               {linkedGpu("0000:0a:00.0", 0), linkedGpu("0000:0b:00.0", 1)});
  EXPECT_EQ(pathOf(node, "g0", "g1"), "NVL 40");
}

TEST(Overlay, MatchesPortsByName) {
  Topology node =
      overlaid(R"(<system><cpu numaid="1">
      <pci busid="0000:0c:00.0" class="0x020000"/>
      <nic><net name="eth0" speed="1000"/><net name="eth9"/></nic>
    </cpu></system>)",
               {foundAt("0000:0c:00.0", "<net name='eth0' speed='10000'/>")});
  EXPECT_EQ(listOf(node, PartKind::Nic, &Part::name), "eth0");
  EXPECT_EQ(partOf(node, "n0").bytesPerSecond, 120e6);
}

TEST_F(MadeUpNode, AnOverlayIsReadAndCheckedWithoutDevices) {
  put("/good.xml", "<system><cpu numaid='0'><nic><net name='v' speed='1000'/>"
                   "</nic></cpu></system>");
  put("/bad.xml", "<system>\n<cpu numaid='x'/></system>");
  Topology node =
      orThrow(describeThisNode(Scope::Processors, root + "/good.xml"));
  EXPECT_EQ(partOf(node, "n0").bytesPerSecond, 120e6);
  EXPECT_FALSE(partOf(node, "c0").threads.empty());
  for (auto [file, text] : {std::pair("/bad.xml", "/bad.xml:2:1: <cpu> has"),
                            {"/none.xml", "/none.xml: cannot read"}}) {
    Result<Topology> failed = describeThisNode(Scope::Processors, root + file);
    ASSERT_FALSE(failed);
    EXPECT_THAT(failed.error().message, testing::HasSubstr(text));
  }
}

} // namespace
} // namespace ccc::topo
