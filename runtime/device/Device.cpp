#include "runtime/device/Device.h"

#include "runtime/base/Log.h"
#include "runtime/device/BackEnd.h"

#include <charconv>
#include <cstdlib>

namespace ccc {
namespace {

using device::DeviceResult;
using device::Library;

struct Vendor {
  std::string_view name;
  std::string_view emulatorName;
  std::string_view title;
  /// How the file names of its driver start.
  std::string_view prefix;
  std::string_view testDriver;
  std::vector<std::string> (*files)();
  /// Null if the back end is not built in.
  DeviceResult (*open)(const Library &, std::optional<int>) = nullptr;
  bool (*isInUse)(const Library &) = nullptr;
};

std::vector<std::string> cudaFiles() { return {"libcuda.so.1"}; }

std::vector<std::string> hipFiles() {
  // ROCm is often outside the loader's path.
  const char *rocm = secure_getenv("ROCM_PATH");
  std::vector<std::string> files;
  for (const std::string &folder :
       {std::string(), concat(rocm ? rocm : "/opt/rocm", "/lib/")})
    for (const char *version : {".7", ".6", ".5", ""})
      files.push_back(concat(folder, "libamdhip64.so", version));
  return files;
}

constexpr std::array<Vendor, 2> kVendors{{
    {"cuda", "emulator", "CUDA", "libcuda.so", "libcuda.so.1", cudaFiles,
#if CCC_HAS_CUDA
     device::openCuda, device::isCudaInUse
#endif
    },
    {"hip", "emulator-hip", "HIP", "libamdhip64", "libamdhip64.so", hipFiles,
#if CCC_HAS_HIP
     device::openHip, device::isHipInUse
#endif
    },
}};

Result<Library> loadDriver(const Vendor &vendor) {
  // The application's own copy comes first: PyTorch brings a HIP with it, and a
  // second would know nothing of its memory and streams.
  std::vector<Library> loaded = Library::findLoaded(vendor.prefix);
  if (!loaded.empty() && !loaded.front().isTestDriver())
    return loaded.front();
  return Library::load(vendor.files());
}

DeviceResult openWith(const Vendor &vendor, bool emulated,
                      std::optional<int> ordinal) {
  if (!vendor.open)
    return makeError(cccDeviceError, "this build of ccc has no ", vendor.title,
                     " back end: its headers were not found");
  Result<Library> library = emulated
                                ? Library::loadTestDriver(vendor.testDriver)
                                : loadDriver(vendor);
  if (!library)
    return makeError(cccDeviceError, "cannot load the ",
                     emulated ? "emulated " : "", vendor.title,
                     " driver: ", library.error().message);
  return vendor.open(*library, ordinal);
}

std::optional<int> parseOrdinal(std::string_view text) {
  int ordinal = 0;
  auto parsed = std::from_chars(text.begin(), text.end(), ordinal);
  if (parsed.ec != std::errc() || parsed.ptr != text.end() || ordinal < 0)
    return std::nullopt;
  return ordinal;
}

} // namespace

DeviceResult Device::open(std::string_view name) {
  size_t colon = name.find(':');
  bool hasOrdinal = colon != std::string_view::npos;
  std::string_view kind = name.substr(0, colon);
  std::optional<int> ordinal =
      hasOrdinal ? parseOrdinal(name.substr(colon + 1)) : std::nullopt;
  for (const Vendor &vendor : kVendors)
    if ((kind == vendor.name || kind == vendor.emulatorName) &&
        hasOrdinal == ordinal.has_value())
      return openWith(vendor, kind == vendor.emulatorName, ordinal);
  return makeError(cccInvalidArgument, "'", name,
                   "' names no GPU: use cuda, hip, emulator or emulator-hip, "
                   "with or without :ORDINAL");
}

std::shared_ptr<Device> Device::current() {
  for (const Vendor &vendor : kVendors) {
    for (const Library &library : Library::findLoaded(vendor.prefix)) {
      if (!vendor.open || !vendor.isInUse(library))
        continue;
      DeviceResult opened = vendor.open(library, std::nullopt);
      if (opened)
        return *opened;
      log(LogLevel::Warn,
          "cannot use the application's GPU: ", opened.error().message);
    }
  }
  return nullptr;
}

} // namespace ccc
