// The tests' second process, for what needs another or a fresh one.
//   device-peer open|current|forked|outlive|range DEVICE
//   device-peer reach DEVICE ID
//   device-peer increment DEVICE HANDLE_BYTE...

#include "runtime/device/Device.h"
#include "runtime/device/Library.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace ccc {
namespace {

void print(const std::string &text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

template <typename T>
T must(Result<T> result) {
  if (!result) {
    print(result.error().message);
    _exit(0);
  }
  if constexpr (!std::is_void_v<T>)
    return std::move(*result);
}

uint64_t read(Device &device, Address address) {
  uint64_t word = 0;
  must(device.download(std::as_writable_bytes(std::span(&word, 1)), address));
  return word;
}

void increment(Device &device, std::span<char *> bytes) {
  IpcHandle handle{};
  for (size_t i = 0; i < bytes.size(); ++i)
    handle.at(i) = char(std::stoi(bytes[i]));
  DeviceMemory first = must(device.importMemory(handle));
  DeviceMemory second = must(device.importMemory(handle));
  if (first.address != second.address)
    print("mapped twice; ");
  first = {};
  uint64_t word = read(device, second.address);
  print(concat("read ", word++));
  second = {};
  DeviceMemory again = must(device.importMemory(handle));
  must(device.upload(again.address, std::as_bytes(std::span(&word, 1))));
}

std::string currentName() {
  std::shared_ptr<Device> device = Device::current();
  return device ? device->info().name : "none";
}

void reportCurrent(std::string_view name) {
  print(currentName() + ", ");
  for (const char *file : {"libcuda.so.1", "libamdhip64.so"}) {
    if (!device::Library::findLoaded(file).empty())
      print("a driver was loaded, ");
    // A driver that is only loaded is not in use.
    if (name.starts_with("emulator"))
      (void)device::Library::loadTestDriver(file);
  }
  print(currentName() + ", ");
  std::shared_ptr<Device> device = must(Device::open(name));
  must(device->makeCurrent());
  print("then " + currentName());
}

void reportCurrentInChild(Device &device) {
  must(device.makeCurrent());
  DeviceMemory memory = must(device.allocate(8, Device::Use::Ordinary));
  pid_t child = fork();
  if (child == 0) {
    print("child " + currentName());
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  print(", parent " + currentName());
}

/// Made before the driver starts, and so destroyed after it has shut down.
std::vector<Owned> survivors;

void outlive(const std::shared_ptr<Device> &device) {
  alignas(4096) static std::array<std::byte, 4096> page;
  DeviceMemory memory = must(device->allocate(8, Device::Use::Links));
  survivors = {std::move(memory.owner), must(device->pin(page)).owner,
               must(device->createStream()), must(device->createEvent(false))};
  pid_t child = fork();
  if (child == 0) {
    survivors.clear();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  print(concat("child ", status, ", parent read ",
               read(*device, memory.address)));
}

} // namespace
} // namespace ccc

int main(int argc, char **argv) try {
  using namespace ccc;
  if (argc < 3)
    return 2;
  std::string_view action = argv[1];
  if (action == "current") {
    reportCurrent(argv[2]);
    return 0;
  }
  std::shared_ptr<Device> device = must(Device::open(argv[2]));
  if (action == "increment") {
    increment(*device, {argv + 3, argv + argc});
  } else if (action == "reach" && argc == 4) {
    DeviceId id{};
    std::string_view(argv[3]).copy(id.data(), id.size());
    print(device->pathTo(id).accessible ? "accessible" : "not accessible");
  } else if (action == "forked") {
    reportCurrentInChild(*device);
  } else if (action == "outlive") {
    outlive(device);
  } else if (action == "range") {
    device->pushRange("work");
    device->popRange();
  } else {
    print("opened");
  }
  return 0;
} catch (...) {
  return 1;
}
