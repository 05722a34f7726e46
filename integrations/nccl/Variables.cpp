#include "integrations/nccl/Variables.h"

#include "runtime/base/SettingValues.h"
#include "runtime/base/Settings.h"
#include "runtime/bootstrap/PerProcess.h"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

namespace ccc::nccl {
namespace {

std::string readEnvironment(const char *name) {
  return std::string(ccc::readVariable(name));
}

/// Like NCCL, this reads the files once, and passes over what it cannot read.
struct FileVariables {
  FileVariables() {
    std::string named = readEnvironment("NCCL_CONF_FILE");
    read(named.empty() ? readEnvironment("HOME") + "/.nccl.conf" : named);
    read("/etc/nccl.conf");
  }

  void read(const std::string &path) {
    if (std::error_code unused; !std::filesystem::is_regular_file(path, unused))
      return;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
      if (size_t equals = line.find('='); equals != std::string::npos)
        values.try_emplace(line.substr(0, equals),
                           setting::trim(line.substr(equals + 1)));
  }

  std::map<std::string, std::string> values;
};

} // namespace

std::string readVariable(const char *name) {
  if (std::string value = readEnvironment(name); !value.empty())
    return value;
  const auto &values = perProcess<FileVariables>().values;
  auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

std::optional<long> toNumber(const std::string &text) {
  char *end = nullptr;
  long number = std::strtol(text.c_str(), &end, 0);
  return text.empty() || *end ? std::nullopt : std::optional(number);
}

std::string toLowerCase(std::string text) {
  for (char &letter : text)
    if (letter >= 'A' && letter <= 'Z')
      letter += 'a' - 'A';
  return text;
}

Verbosity readVerbosity() {
  constexpr auto kLevels = std::to_array<std::pair<const char *, Verbosity>>({
      {"version", Verbosity::Version},
      {"warn", Verbosity::Warn},
      {"info", Verbosity::Info},
      {"abort", Verbosity::Info},
      {"trace", Verbosity::Trace},
  });
  std::string text = toLowerCase(readVariable("NCCL_DEBUG"));
  for (const auto &[name, level] : kLevels)
    if (text == name)
      return level;
  return Verbosity::None;
}

} // namespace ccc::nccl
