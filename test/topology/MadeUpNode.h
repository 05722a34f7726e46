// A made-up sysfs tree, which detection reads while this fixture lives. It has
// two sockets, each one NUMA node with two threads and a PCI root.

#ifndef CCC_TEST_TOPOLOGY_MADEUPNODE_H
#define CCC_TEST_TOPOLOGY_MADEUPNODE_H

#include "runtime/topology/Attributes.h"
#include "runtime/topology/detect/Findings.h"
#include "test/topology/Graphs.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace ccc::topo {

class MadeUpNode : public testing::Test {
protected:
  /// The folder of a PCI root or function.
  struct Slot {
    std::string folder;
    uint32_t numaNode = 0, busBelow = 0;
  };

  void SetUp() override {
    root = testing::TempDir() + "ccc-sysfs-XXXXXX";
    ASSERT_TRUE(mkdtemp(root.data()));
    setenv("HWLOC_FSROOT", root.c_str(), 1);
    put("/proc/sys/kernel/osrelease", "6.1.0");
    put("/proc/cpuinfo", "");
    put("/sys/devices/system/node/online", "0-2");
    put("/sys/devices/system/cpu/online", "0-3");
    addNumaNode(0, "0,2", "5");
    addNumaNode(1, "1,3", "a");
    addNumaNode(2, "", "0");
    for (uint32_t thread = 0; thread < 4; ++thread)
      addThread(thread);
  }

  void TearDown() override {
    unsetenv("HWLOC_FSROOT");
    std::filesystem::remove_all(root);
  }

  void put(const std::string &path, std::string_view text) {
    std::ofstream(withFolders(path)) << text << '\n';
  }

  /// Relative, as hwloc needs it.
  void link(const std::string &path, const std::string &target) {
    std::filesystem::path from = withFolders(path);
    std::filesystem::create_symlink(std::filesystem::path(root + target)
                                        .lexically_relative(from.parent_path()),
                                    from);
  }

  static Slot pciRoot(uint32_t node) {
    return {node ? "/sys/devices/pci0000:80" : "/sys/devices/pci0000:00", node,
            0x80 * node};
  }

  Slot addFunction(const Slot &above, uint32_t device, const char *pciClass,
                   const char *speed = "16.0 GT/s PCIe") {
    std::string busId = formatBusId(0, above.busBelow, device, 0);
    Slot slot{concat(above.folder, '/', busId), above.numaNode};
    link("/sys/bus/pci/devices/" + busId, slot.folder);
    put(slot.folder + "/class", pciClass);
    put(slot.folder + "/numa_node", concat(slot.numaNode));
    put(slot.folder + "/local_cpus", slot.numaNode ? "a" : "5");
    put(slot.folder + "/max_link_speed", speed);
    put(slot.folder + "/max_link_width", "16");
    put(slot.folder + "/current_link_speed", "2.5 GT/s PCIe");
    return slot;
  }

  /// It leads to the buses from `first` to `last`.
  Slot addBridge(const Slot &above, uint32_t device, uint32_t first,
                 uint32_t last, const char *speed = "16.0 GT/s PCIe") {
    Slot slot = addFunction(above, device, "0x060400", speed);
    slot.busBelow = first;
    std::string config(256, '\0');
    config[0x0e] = 1;
    config[0x18] = static_cast<char>(above.busBelow);
    config[0x19] = static_cast<char>(first);
    config[0x1a] = static_cast<char>(last);
    put(slot.folder + "/config", config);
    return slot;
  }

  void addVerbsPort(const std::string &name, uint32_t port, const Slot &slot,
                    const char *state = "4: ACTIVE") {
    std::string device = "/sys/class/infiniband/" + name;
    if (port == 1)
      link(device + "/device", slot.folder);
    put(concat(device, "/ports/", port, "/state"), state);
    put(concat(device, "/ports/", port, "/rate"), "200 Gb/sec (4X HDR)");
  }

  void addInterface(const std::string &name, const char *speed,
                    const char *state = "up", const char *type = "1") {
    put(concat("/sys/class/net/", name, "/type"), type);
    put(concat("/sys/class/net/", name, "/operstate"), state);
    put(concat("/sys/class/net/", name, "/speed"), speed);
  }

  static Topology detected(Scope scope = Scope::Devices) {
    return orThrow(buildTopology(layOver({"system"}, detect(scope)), "here"));
  }

  std::string root;

private:
  std::filesystem::path withFolders(const std::string &path) {
    std::filesystem::path whole = root + path;
    std::filesystem::create_directories(whole.parent_path());
    return whole;
  }

  void addNumaNode(uint32_t node, const char *threads, const char *mask) {
    std::string folder = concat("/sys/devices/system/node/node", node);
    put(folder + "/cpulist", threads);
    put(folder + "/cpumap", mask);
  }

  void addThread(uint32_t thread) {
    std::string folder = concat("/sys/devices/system/cpu/cpu", thread);
    put(folder + "/topology/physical_package_id", concat(thread % 2));
    put(folder + "/topology/package_cpus", thread % 2 ? "a" : "5");
    put(folder + "/topology/core_cpus", concat(1 << thread));
    constexpr const char *kCaches[][3] = {{"Data", "1", "48K"},
                                          {"Instruction", "1", "32K"},
                                          {"Unified", "2", "2048K"}};
    for (uint32_t index = 0; auto [type, level, size] : kCaches) {
      std::string cache = concat(folder, "/cache/index", index++);
      put(cache + "/type", type);
      put(cache + "/level", level);
      put(cache + "/size", size);
    }
  }
};

} // namespace ccc::topo

#endif // CCC_TEST_TOPOLOGY_MADEUPNODE_H
