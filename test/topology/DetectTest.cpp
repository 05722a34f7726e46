#include "test/topology/MadeUpNode.h"
#include "test/topology/MockNvml.h"

#include <sched.h>

namespace ccc::topo {
namespace {

using testing::ElementsAre;

class Detect : public MadeUpNode {
protected:
  /// Under one switch, buses 5 and 6 are behind another, and 7 is not. Bus 0x81
  /// is on the other socket, in a slow slot.
  void addPciTree() {
    Slot outer = addBridge(addBridge(pciRoot(0), 1, 1, 7), 0, 2, 7);
    Slot inner = addBridge(addBridge(outer, 0, 3, 6), 0, 4, 6);
    addFunction(addBridge(inner, 0, 5, 5), 0, "0x030200");
    addFunction(addBridge(inner, 1, 6, 6), 0, "0x030200");
    nic = addFunction(addBridge(outer, 1, 7, 7), 0, "0x020700");
    addFunction(addBridge(pciRoot(1), 1, 0x81, 0x81, "8.0 GT/s PCIe"), 0,
                "0x030200");
  }

  void addKfdGpu(uint32_t node, uint32_t location) {
    put(concat(kKfdNodes, node, "/properties"),
        concat("cpu_cores_count 0\nsimd_count 440\nsimd_per_cu 4\n",
               "gfx_target_version 90010\nlocation_id ", location,
               "\ndomain 0"));
  }

  void addKfdLink(uint32_t from, uint32_t to, uint32_t weight, uint32_t links) {
    put(concat(kKfdNodes, from, "/io_links/", to, "/properties"),
        concat("type 11\nnode_to ", to, "\nweight ", weight,
               "\nmin_bandwidth 50000\nmax_bandwidth ", 50000 * links));
  }

  static constexpr const char *kKfdNodes = "/sys/class/kfd/kfd/topology/nodes/";
  Slot nic;
};

TEST_F(Detect, NumaNodesThatHaveThreads) {
  addInterface("eth0", "1000");
  Topology node = detected(Scope::Processors);
  ASSERT_EQ(node.parts.size(), 2U);
  EXPECT_EQ(node.parts[1].socket, 1);
  EXPECT_THAT(node.parts[1].threads, ElementsAre(1, 3));
  EXPECT_THAT(node.parts[1].cacheBytes, ElementsAre(48 << 10, 2 << 20));
  EXPECT_THAT(pathOf(node, "c0", "c1"), testing::StartsWith("SYS"));
}

TEST_F(Detect, OneCpuWithoutNumaOrAnyFile) {
  std::filesystem::remove_all(root + "/sys/devices/system/node");
  EXPECT_THAT(detected().parts.at(0).threads, ElementsAre(0, 1, 2, 3));
  std::filesystem::remove_all(root + "/sys");
  ASSERT_EQ(detected().parts.size(), 1U);
  EXPECT_FALSE(detected().parts[0].threads.empty());
}

TEST_F(Detect, PortsThatAreUp) {
  addPciTree();
  addVerbsPort("mlx5_0", 1, nic);
  addVerbsPort("mlx5_0", 2, nic);
  addVerbsPort("mlx5_0", 3, nic, "1: DOWN");
  addInterface("bond0", "-1");
  addInterface("eth1", "25000");
  link("/sys/class/net/eth1/device",
       addFunction(pciRoot(1), 2, "0x020000").folder);
  addInterface("eth2", "25000", "down");
  addInterface("lo", "", "unknown", "772");
  Topology node = detected();
  EXPECT_EQ(listOf(node, PartKind::Nic, &Part::name),
            "mlx5_0 mlx5_0:2 eth1 bond0");
  EXPECT_EQ(partOf(node, "n1").bytesPerSecond, 24e9);
  EXPECT_EQ(partOf(node, "n2").bytesPerSecond, 3e9);
  EXPECT_EQ(pathOf(node, "n2", "c1"), "PHB 24");
  EXPECT_FALSE(partOf(node, "n2").gpuDirect);
}

TEST_F(Detect, GpuDirectNeedsDmabufOrPeerMemory) {
  addVerbsPort("mlx5_0", 1, addFunction(pciRoot(0), 1, "0x020700"));
  EXPECT_TRUE(partOf(detected(), "n0").gpuDirect);
  put("/proc/sys/kernel/osrelease", "5.4.0-42-generic");
  EXPECT_FALSE(partOf(detected(), "n0").gpuDirect);
  put("/sys/module/nvidia_peermem/version", "550");
  EXPECT_TRUE(partOf(detected(), "n0").gpuDirect);
}

TEST_F(Detect, NoMoreNicsThanTheLimit) {
  for (size_t i = 0; i <= kMostOfAKind; ++i)
    addInterface(concat("veth", i), "10000");
  EXPECT_EQ(detected().all(PartKind::Nic).size(), kMostOfAKind);
}

TEST_F(Detect, AmdGpusOnThePciTree) {
  addPciTree();
  addVerbsPort("mlx5_0", 1, nic);
  put(concat(kKfdNodes, "0/properties"), "cpu_cores_count 4\nsimd_count 0");
  addKfdGpu(1, 0x0500);
  addKfdGpu(2, 0x0600);
  addKfdGpu(10, 0x8100);
  addKfdLink(1, 0, 15, 1);
  addKfdLink(1, 2, 15, 4);
  addKfdLink(2, 10, 15, 1);
  addKfdLink(1, 10, 30, 0);
  Topology node = detected();
  EXPECT_EQ(listOf(node, PartKind::Gpu, &Part::name), "gfx90a gfx90a gfx90a");
  EXPECT_EQ(listOf(node, PartKind::PciSwitch, &Part::busId), "0000:01:00.0");
  EXPECT_EQ(pathOf(node, "g0", "g1"), "NVL 144");
  EXPECT_EQ(pathOf(node, "g1", "g2"), "NVL 36");
  EXPECT_THAT(pathOf(node, "g0", "g2"), testing::StartsWith("SYS"));
  EXPECT_EQ(pathOf(node, "g0", "n0"), "PIX 24");
  EXPECT_EQ(pathOf(node, "g2", "c1"), "PHB 12");
}

TEST_F(Detect, DevicesBelowTheirCpusIfHwlocFindsNothing) {
  addPciTree();
  addKfdGpu(0, 0x0500);
  addKfdGpu(1, 0x8100);
  setenv("HWLOC_COMPONENTS", "no_os,stop", 1);
  Topology node = detected();
  unsetenv("HWLOC_COMPONENTS");
  EXPECT_EQ(partOf(node, "g0").parent, indexOf(node, "c0"));
  EXPECT_EQ(partOf(node, "g1").parent, indexOf(node, "c1"));
}

TEST_F(Detect, PartitionsAreWhereTheirGpuIs) {
  addPciTree();
  for (uint32_t node = 0; uint32_t location : {0x8100, 0x8101, 0x20008100})
    addKfdGpu(node++, location);
  Topology node = detected();
  EXPECT_EQ(listOf(node, PartKind::Gpu, &Part::busId),
            "0000:81:00.0 0000:81:00.1 0000:81:00.2");
  EXPECT_EQ(pathOf(node, "g2", "c1"), "PHB 12");
}

#if CCC_HAS_NVML
TEST_F(Detect, NvLinksAndNvSwitches) {
  addPciTree();
  mockGpus() = {{5, {6, 6}}, {6, {5, 5}}, {0x81, {}, true}};
  Topology bridged = detected();
  mockGpus() = {{5, {0xc0, 0xc1, 0xc1}},
                {0x81, std::vector(3, MockGpu::kHiddenSwitch)}};
  Topology switched = detected();
  mockGpus().clear();

  EXPECT_EQ(listOf(bridged, PartKind::Gpu, &Part::name), "sm_90 sm_90 sm_90");
  EXPECT_EQ(pathOf(bridged, "g0", "g1"), "NVL 41");
  EXPECT_TRUE(bridged.all(PartKind::NvSwitch).empty());
  EXPECT_TRUE(partOf(bridged, "g0").gpuDirect);
  EXPECT_FALSE(partOf(bridged, "g2").gpuDirect);
  EXPECT_EQ(pathOf(switched, "g0", "g1"), "NVL 61");
  EXPECT_EQ(switched.all(PartKind::NvSwitch).size(), 1U);
}
#endif

TEST(ThisNode, IsTheSameForAPinnedThread) {
  std::string free = toXml(layOver({"system"}, detect(Scope::Devices)));
  cpu_set_t before, one, after;
  sched_getaffinity(0, sizeof(before), &before);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
  std::string pinned = toXml(layOver({"system"}, detect(Scope::Devices)));
  sched_getaffinity(0, sizeof(after), &after);
  sched_setaffinity(0, sizeof(before), &before);
  EXPECT_EQ(pinned, free);
  EXPECT_TRUE(CPU_EQUAL(&one, &after));
}

} // namespace
} // namespace ccc::topo
