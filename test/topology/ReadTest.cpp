#include "runtime/topology/Shipped.h"
#include "test/topology/Graphs.h"

#include <cmath>
#include <filesystem>
#include <random>
#include <set>

namespace ccc::topo {
namespace {

using testing::HasSubstr;

void expectSound(const Topology &node) {
  auto isSpeed = [](double speed) { return speed > 0 && std::isfinite(speed); };
  for (const Wire &wire : node.wires)
    ASSERT_TRUE(isSpeed(wire.bytesPerSecond) && wire.from != wire.to);
  for (uint32_t nic : node.all(PartKind::Nic))
    ASSERT_TRUE(isSpeed(node.parts[nic].bytesPerSecond));
  Paths paths(node);
  for (PartKind kind : {PartKind::Gpu, PartKind::Nic}) {
    std::set<int32_t> numbers;
    for (uint32_t part : node.all(kind)) {
      ASSERT_TRUE(numbers.insert(node.parts[part].number).second);
      for (uint32_t cpu : node.all(PartKind::Cpu))
        ASSERT_NE(paths.direct(part, cpu).distance, Distance::None);
    }
  }
}

void expectSoundAndRewritable(const std::string &name) {
  SCOPED_TRACE(name);
  std::string text = toXml(orThrow(loadDescription(name)));
  EXPECT_EQ(toXml(orThrow(parseXml(text, name))), text);
  expectSound(orThrow(parseTopology(text, name)));
}

std::string inOneCpu(std::string_view inside) {
  return concat("<system><cpu numaid='0'>\n", inside, "</cpu></system>");
}
Topology readCpu(std::string_view inside) {
  return orThrow(parseTopology(inOneCpu(inside), "f"));
}
std::string errorOf(std::string_view text) {
  Result<Topology> node = parseTopology(text, "f");
  return node ? "" : node.error().message;
}
std::string repeated(std::string_view text, size_t times) {
  return joined(std::vector(times, text), "");
}

TEST(Shipped, AreSound) {
  for (std::string_view name : kShippedNodes)
    expectSoundAndRewritable(std::string(name));
}

TEST(Shipped, HaveTheirLinks) {
  Topology cube = orThrow(loadTopology("DGX-1"));
  EXPECT_EQ(pathOf(cube, "g0", "g4"), "NVL 40");
  EXPECT_EQ(pathOf(cube, "g3", "g7"), "NVL 20");
  EXPECT_EQ(pathOf(cube, "g0", "g7"), "SYS 6");
  EXPECT_EQ(pathOf(cube, "g1", "n0"), "PIX 12");
  EXPECT_EQ(pathOf(cube, "g1", "n1"), "PHB 12");
  EXPECT_EQ(pathOf(orThrow(loadTopology("dgx-a100")), "g0", "g7"), "NVL 240");
  EXPECT_EQ(pathOf(orThrow(loadTopology("dgx-h100")), "g0", "g7"), "NVL 370");
  EXPECT_EQ(pathOf(orThrow(loadTopology("mi300x")), "g2", "g5"), "NVL 48");
  Topology uneven = orThrow(loadTopology("mi250x"));
  EXPECT_EQ(pathOf(uneven, "g0", "g1"), "NVL 144");
  EXPECT_EQ(pathOf(uneven, "g0", "g6"), "NVL 72");
  EXPECT_EQ(pathOf(uneven, "g0", "g2"), "NVL 36");
}

TEST(Read, TheSharedFiles) {
  if (!std::filesystem::exists(CCC_SHARED_TOPOLOGIES))
    GTEST_SKIP() << CCC_SHARED_TOPOLOGIES " is absent";
  for (const auto &file :
       std::filesystem::directory_iterator(CCC_SHARED_TOPOLOGIES))
    expectSoundAndRewritable(file.path());
}

TEST(Read, LinkSpeedsInEverySpelling) {
  for (auto [link, path] :
       {std::pair("link_speed='8 GT/s' link_width='8'", "PHB 6"),
        {"link_speed='16.0 GT/s PCIe' link_width='0'", "PHB 24"},
        {"link_speed='32 GT/s PCIe/s'", "PHB 48"},
        {"link_speed='5 GT/s' link_width='16'", "PHB 6"},
        {"link_speed='Unknown' link_width='255'", "PHB 12"},
        {"link_speed=''", "PHB 12"}})
    EXPECT_EQ(pathOf(readCpu(concat("<pci busid='1:0.0' class='0x030200' ",
                                    link, "/>")),
                     "g0", "c0"),
              path);
}

TEST(Read, FusesNestedSwitchesAndKeepsTheirSlowestLink) {
  Topology node = readCpu(R"(
    <pci busid="0000:01:00.0" link_speed="16 GT/s">
      <pci busid="0000:02:00.0" link_speed="8 GT/s">
        <pci busid="0000:03:00.0" class="0x030200" link_speed="16 GT/s"/></pci>
      <pci busid="0000:02:00.0" link_speed="16 GT/s">
        <pci busid="0000:04:00.0" class="0x020700" link_speed="16 GT/s"/></pci>
    </pci>
    <pci busid="0000:05:00.0" class="0x060400"/>)");
  EXPECT_EQ(node.all(PartKind::PciSwitch).size(), 1U);
  EXPECT_EQ(pathOf(node, "g0", "n0"), "PIX 12");
  EXPECT_EQ(partOf(node, "n0").bytesPerSecond, 24e9);
}

TEST(Read, PortsShareTheirAdaptersLink) {
  Topology node = readCpu(R"(
    <pci busid="0000:01:00.0">
      <pci busid="0000:02:00.0" class="0x030200"/>
      <pci busid="0000:03:00.0"><nic><net name="a" dev="1" speed="200000000"/></nic></pci>
      <pci busid="0000:03:00.1"><nic><net name="b" dev="1" speed="-1"/></nic></pci>
    </pci>
    <nic><net name="c" speed="1000"/><net name="d" dev="0"/></nic>)");
  EXPECT_EQ(listOf(node, PartKind::Nic, &Part::name), "d a b c");
  EXPECT_EQ(partOf(node, "n1").bytesPerSecond, 24e9);
  EXPECT_EQ(partOf(node, "n2").bytesPerSecond, 1.2e9);
  EXPECT_EQ(partOf(node, "n1").parent, partOf(node, "n2").parent);
  EXPECT_EQ(node.parts[partOf(node, "n1").parent].name, kAdapterName);
  EXPECT_EQ(pathOf(node, "g0", "n1"), "PIX 12");
}

TEST(Read, SkipsLinksThatLeadNowhere) {
  Topology node = readCpu(R"(
    <pci busid="0000:0A:00.0"><gpu sm="104" gcn="910">
      <xgmi target="0000:0a:00.0" count="12" tclass="0x038000"/>
      <xgmi target="0000:0c:00.0" count="1" tclass="0x038000"/>
      <xgmi target="00000000:0B:00.0" count="2" tclass="0x038000"/></gpu></pci>
    <pci busid="0000:0b:00.0"><gpu gcn="gfx90a:xnack-"/></pci>)");
  EXPECT_EQ(listOf(node, PartKind::Gpu, &Part::name), "gfx90a gfx90a");
  EXPECT_EQ(node.wires.size(), 6U);
  EXPECT_EQ(pathOf(node, "g1", "g0"), "NVL 72");
}

TEST(Read, FilesAsEditorsSaveThem) {
  for (std::string_view start : {"\xef\xbb\xbf", "\r\n\r\n", ""}) {
    Topology node = orThrow(parseTopology(
        concat(start, "<?xml version='1.0'?>\r\n<!-- é -->\r\n<SYSTEM>\r\n\t",
               "<Cpu NumaId=' 3 ' affinity='1,00000006'><new/></Cpu></SYSTEM>"),
        "f"));
    EXPECT_EQ(node.parts[0].number, 3);
    EXPECT_THAT(node.parts[0].threads, testing::ElementsAre(1, 2, 32));
  }
}

TEST(Read, NamesThePlaceOfAnError) {
  EXPECT_EQ(errorOf(""), "f:1:1: malformed XML: no element found");
  EXPECT_EQ(errorOf(inOneCpu("<pci>")),
            "f:2:8: malformed XML: mismatched tag; the <pci> of line 2 is not "
            "closed");
  EXPECT_EQ(errorOf("<system/>"), "f:1:1: <system> has no <cpu>");
  EXPECT_THAT(errorOf("<graphs/>"), HasSubstr("its root is <graphs>"));
  EXPECT_EQ(errorOf(inOneCpu(" <gpu/>")),
            "f:2:2: <gpu> belongs in <pci>, not in <cpu>");
  for (auto [inside, start] :
       {std::pair("<pci/>", "f:2:1: <pci> has busid=\"\"; expected"),
        {"<pci busid='1:0.0' link_speed='nan'/>", "f:2:1: <pci> has link_s"},
        {"<pci busid='1:0.0' link_width='-4'/>", "f:2:1: <pci> has link_w"},
        {"<pci busid='1:0.0' class='gpu'/>", "f:2:1: <pci> has class"},
        {"<nic><net speed='fast'/></nic>", "f:2:6: <net> has speed=\"fast\""},
        {"</cpu><cpu affinity='0-7'>", "f:2:7: <cpu> has affinity"}})
    EXPECT_THAT(errorOf(inOneCpu(inside)), testing::StartsWith(start));
}

TEST(Read, EnforcesItsLimits) {
  EXPECT_THAT(errorOf("<!DOCTYPE s [<!ENTITY a 'b'>]><system>&a;</system>"),
              HasSubstr("DOCTYPE"));
  EXPECT_THAT(errorOf(repeated("<a>", 100'000)), HasSubstr("32 deep"));
  EXPECT_THAT(errorOf(std::string(kMostXmlBytes + 1, ' ')),
              HasSubstr("larger"));
  EXPECT_THAT(errorOf(concat("<a b='", std::string(4097, 'c'), "'/>")),
              HasSubstr("longer than 4096"));
  for (std::string_view part :
       {"<pci busid='1:0.0' class='0x03'/>", "<nic><net/></nic>"}) {
    EXPECT_EQ(errorOf(inOneCpu(repeated(part, kMostOfAKind))), "");
    EXPECT_THAT(errorOf(inOneCpu(repeated(part, kMostOfAKind + 1))),
                HasSubstr("more than 128"));
  }
}

TEST(Read, DamagedValuesFailOrGiveASoundGraph) {
  std::string whole = toXml(orThrow(loadDescription("mi250x")));
  constexpr std::string_view kLetters = "0129-.:,xef ";
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text = whole;
    size_t value = text.find("=\"", random() % (text.size() - 200)) + 2;
    text[value + random() % (text.find('"', value) - value)] =
        kLetters[random() % kLetters.size()];
    if (Result<Topology> node = parseTopology(text, "f"))
      expectSound(*node);
    else
      EXPECT_THAT(node.error().message,
                  testing::ContainsRegex("^f:[0-9]+:[0-9]+: "));
  }
}

TEST(Read, TakesAnEscapedLineEndForABlank) {
  EXPECT_EQ(toXml(orThrow(parseXml("<a b='1&#10;2&#9;3&#13;'/>", "f"))),
            "<a b=\"1 2 3\"/>\n");
}

TEST(Write, KeepsTextAsText) {
  EXPECT_EQ(escapeXml("<a b=\"&\">é\x01\xff\xed\xa0\x80"),
            "&lt;a b=&quot;&amp;&quot;&gt;é?????");
}

} // namespace
} // namespace ccc::topo
