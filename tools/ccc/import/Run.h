// `ccc import`, once its options are parsed.

#ifndef CCC_TOOLS_CCC_IMPORT_RUN_H
#define CCC_TOOLS_CCC_IMPORT_RUN_H

#include <cstdint>
#include <optional>
#include <string>

namespace ccc {

/// As given on the command line.
struct ImportOptions {
  std::string file, output, name, collective;
  std::optional<uint32_t> root;
  bool json = false;
};

/// Returns the exit status.
int runImport(const ImportOptions &options);

} // namespace ccc

#endif // CCC_TOOLS_CCC_IMPORT_RUN_H
