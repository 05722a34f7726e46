// What is installed, and how it is set up.

#include "runtime/catalog/Catalog.h"
#include "runtime/device/Library.h"
#include "tools/ccc/Compiler.h"
#include "tools/ccc/Self.h"
#include "tools/ccc/doctor/Checks.h"

#include <unistd.h>

#include <algorithm>

namespace ccc::doctor {
namespace {

namespace fs = std::filesystem;

void checkPreloadable(Chart &chart, const char *topic, const fs::path &file,
                      std::string_view programs) {
  if (std::error_code ignored; fs::exists(file, ignored))
    chart.add({topic, Grade::Ok, file,
               concat("run ", programs, " with LD_PRELOAD set to it")});
  else
    chart.add({topic, Grade::Absent, concat("there is no ", file.native()),
               concat("it is only for ", programs)});
}

/// Whoever asks for help pastes the report.
bool isSecret(std::string_view name) {
  return name == "CCC_SECRET" || name == "CCC_ID";
}

void listVariables(Chart &chart) {
  std::vector<SettingInfo> known = listSettings();
  std::vector<std::string> given;
  for (char **entry = environ; *entry; ++entry) {
    std::string_view text = *entry, name = text.substr(0, text.find('='));
    // The files' settings have moved into the environment.
    if (!name.starts_with("CCC_") || name.starts_with("CCC_EMULATOR_") ||
        name == "CCC_CONFIG_FILE")
      continue;
    if (std::ranges::find(known, name, &SettingInfo::name) == known.end())
      chart.add({"settings", Grade::Warning,
                 concat(name, " is not a setting, and is ignored"),
                 "check its spelling against docs/settings.md"});
    else
      given.push_back(isSecret(name) ? concat(name, "=(hidden)")
                                     : std::string(text));
  }
  std::ranges::sort(given);
  chart.add({"settings", Grade::Ok,
             given.empty() ? "all have their defaults" : joined(given, "\n")});
}

void checkBundles(Chart &chart) {
  Result<Catalog> catalog = Catalog::load(chart.settings, /*ranks=*/2);
  if (!catalog)
    return chart.add({"bundles", Grade::Error, catalog.error().message,
                      "see CCC_BUNDLES, CCC_SCHEDULE and CCC_TUNING_FILE"});
  for (const LoadedBundle *bundle : catalog->allBundles())
    chart.add({"bundles", Grade::Ok,
               concat(bundle->name(), ": ",
                      counted(bundle->schedules().size(), "schedule"),
                      ", with movers for ", bundle->target())});
}

} // namespace

void checkInstallation(Chart &chart) {
  fs::path library = device::Library::findLoaded("libccc.so").at(0).path;
  library = library.lexically_normal();
  chart.add({"library", Grade::Ok,
             concat("ccc ", CCC_MAJOR, '.', CCC_MINOR, '.', CCC_PATCH, ", ",
                    library.native())});
  if (auto compiler = findProgram(kCompilerProgram))
    chart.add({"compiler", Grade::Ok, *compiler});
  else
    chart.add({"compiler", Grade::Absent,
               "bundles run, but `ccc check` and `ccc compile` do not",
               std::string(kHowToGetTheCompiler)});
  fs::path folder = library.parent_path();
  checkPreloadable(chart, "mpi", folder / "libccc-mpi.so", "MPI programs");
  checkPreloadable(chart, "nccl", folder / "ccc/libnccl.so.2", "NCCL programs");
  checkPreloadable(chart, "rccl", folder / "ccc/librccl.so.1", "RCCL programs");
}

void checkSettings(Chart &chart) {
  moveFileSettingsToEnvironment();
  Status usable = readUsableSettings(chart.settings).and_then([] {
    return readLaunchVariables().map([](const LaunchVariables &) {});
  });
  setLogLevel(chart.settings.log);
  if (usable)
    listVariables(chart);
  else
    chart.add({"settings", Grade::Error, usable.error().message,
               "correct it or unset it; docs/settings.md lists the values"});
  checkBundles(chart);
}

} // namespace ccc::doctor
