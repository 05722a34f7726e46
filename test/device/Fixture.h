// What the tests of Device share.

#ifndef CCC_TEST_DEVICE_FIXTURE_H
#define CCC_TEST_DEVICE_FIXTURE_H

#include "emulator/Hooks.h"
#include "format/kernel/Launch.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "runtime/device/Device.h"
#include "runtime/device/Library.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

namespace ccc::test {

using testing::AllOf;
using testing::HasSubstr;

template <typename T>
T must(Result<T> result) {
  if (!result)
    throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>)
    return std::move(*result);
}

template <typename T>
std::string failureOf(const Result<T> &result,
                      cccResult_t code = cccDeviceError) {
  if (result)
    return "no failure";
  EXPECT_EQ(result.error().code, code) << result.error().message;
  return result.error().message;
}

inline const std::vector<CodeObject> &builtinCode() {
  static const Bundle kBundle = decodeBundle(builtinBundleBytes()).value();
  return kBundle.codeObjects;
}

inline bool builtinHas(std::string_view target) {
  return std::ranges::count(builtinCode(), target, &CodeObject::target) != 0;
}

inline Result<Module> loadGeneralKernel(Device &device) {
  return device.load(builtinCode(),
                     std::array{std::string(kernel::kGeneralKernel)});
}

inline std::string besideProgram(std::string_view file) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(file);
}

/// The arguments with which device-peer imports `memory`.
inline std::string exported(Device &device, const DeviceMemory &memory) {
  std::string bytes;
  for (char byte : must(device.exportMemory(memory.address)))
    bytes += concat(' ', int(byte));
  return bytes;
}

/// What device-peer prints, and its status unless that is 0.
inline std::string runPeer(const std::string &arguments,
                           std::string_view variables = "") {
  std::string command = concat(variables, " timeout 60 '",
                               besideProgram("device-peer"), "' ", arguments);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own.
  FILE *pipe = popen(command.c_str(), "r");
  std::string output;
  for (int next = 0; (next = std::fgetc(pipe)) != EOF;)
    output += char(next);
  int status = pclose(pipe);
  return status == 0 ? output : concat(output, " with status ", status);
}

/// The hooks of "emulator" or "emulator-hip". It restores the knobs.
class TestDriver {
public:
  explicit TestDriver(std::string_view name)
      : library(must(device::Library::loadTestDriver(
            name == "emulator" ? "libcuda.so.1" : "libamdhip64.so"))) {}
  TestDriver(const TestDriver &) = delete;
  TestDriver &operator=(const TestDriver &) = delete;
  ~TestDriver() {
    for (const char *knob : changed)
      find<decltype(cccEmulatorSet)>("cccEmulatorSet")(knob, nullptr);
  }

  template <typename Signature>
  Signature *find(const char *symbol) const {
    return reinterpret_cast<Signature *>(library.find(symbol));
  }

  void set(const char *knob, const char *value) {
    ASSERT_TRUE(find<decltype(cccEmulatorSet)>("cccEmulatorSet")(knob, value));
    changed.push_back(knob);
  }

  emulator::Counters count() const {
    emulator::Counters counters;
    find<decltype(cccEmulatorCount)>("cccEmulatorCount")(&counters);
    return counters;
  }

private:
  device::Library library;
  std::vector<const char *> changed;
};

/// Fails a test that breaks one of the driver's rules or leaks.
class DriverAudit {
public:
  explicit DriverAudit(std::string_view name)
      : driver(name), before(tally(driver.count())) {}
  ~DriverAudit() { EXPECT_EQ(tally(driver.count()), before); }

  void allowBrokenRules(uint64_t count) { before.front() += count; }

  TestDriver driver;

private:
  static std::vector<uint64_t> tally(const emulator::Counters &c) {
    return {c.brokenRules, c.leakedWithContext, c.freedWhileImported,
            c.allocations, c.pinnedRanges,      c.imports,
            c.modules,     c.streams,           c.events,
            c.graphs};
  }

  std::vector<uint64_t> before;
};

} // namespace ccc::test

#endif // CCC_TEST_DEVICE_FIXTURE_H
