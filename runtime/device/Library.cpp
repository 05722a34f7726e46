#include "runtime/device/Library.h"

#include "runtime/base/Spelling.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>

namespace ccc::device {
namespace {

/// With its last slash.
std::string_view folderOf(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

std::vector<std::string> loadedPaths() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *list) {
        static_cast<std::vector<std::string> *>(list)->emplace_back(
            object->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// Where `ccc/emulator/` may be.
std::vector<std::string> libraryFolders() {
  std::vector<std::string> folders;
  for (const Library &runtime : Library::findLoaded("libccc.so"))
    folders.emplace_back(folderOf(runtime.path));
  std::array<char, PATH_MAX> program{};
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) > 0)
    for (const char *way : {"../lib/", "../../lib/"})
      folders.push_back(concat(folderOf(program.data()), way));
  return folders;
}

// Relaxed throughout: it guards no data.
constinit std::atomic<bool> exiting{false};

} // namespace

Result<Library> Library::load(const std::vector<std::string> &files) {
  std::string reason;
  for (const std::string &file : files) {
    if (void *handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL))
      return Library{handle, file};
    std::string_view message = dlerror();
    // A file that is there but does not load says the most.
    bool isAbsent = message.starts_with(file + ": cannot open");
    if (reason.empty() || !isAbsent)
      reason = message;
  }
  return makeError(cccDeviceError, reason);
}

std::vector<Library> Library::findLoaded(std::string_view prefix) {
  std::vector<Library> found;
  std::vector<Library> testDrivers;
  for (const std::string &path : loadedPaths()) {
    if (!path.substr(folderOf(path).size()).starts_with(prefix))
      continue;
    Library library{dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), path};
    if (library.handle)
      (library.isTestDriver() ? testDrivers : found).push_back(library);
  }
  found.insert(found.end(), testDrivers.begin(), testDrivers.end());
  return found;
}

Result<Library> Library::loadTestDriver(std::string_view file) {
  // Every copy of this code in the process must use the same one.
  for (const Library &loaded : findLoaded(file))
    if (loaded.isTestDriver())
      return loaded;
  std::vector<std::string> files;
  for (const std::string &folder : libraryFolders())
    files.push_back(concat(folder, "ccc/emulator/", file));
  return load(files);
}

void *Library::find(const char *symbol) const { return dlsym(handle, symbol); }

bool Library::isTestDriver() const {
  return find("cccEmulatorTarget") && find("cccEmulatorThreads");
}

EntryTable::Symbol EntryTable::required(const char *name) {
  Symbol symbol = optional(name);
  if (!symbol.address)
    missing.push_back(name);
  return symbol;
}

Status EntryTable::checkComplete() const {
  if (missing.empty())
    return {};
  return makeError(cccDeviceError, library.path, " is too old: it lacks ",
                   commaSeparated(missing));
}

DriverLifetime::DriverLifetime() : owner(getpid()) {
  // Exit handlers run in reverse, so this precedes those of a driver that has
  // started. HIP crashes if it is called after its own.
  static const int kRegistered =
      std::atexit([] { exiting.store(true, std::memory_order_relaxed); });
  (void)kRegistered;
}

bool DriverLifetime::isOver() const {
  return exiting.load(std::memory_order_relaxed) || getpid() != owner;
}

} // namespace ccc::device
