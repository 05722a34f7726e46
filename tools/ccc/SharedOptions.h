// The options that several subcommands take.

#ifndef CCC_TOOLS_CCC_SHAREDOPTIONS_H
#define CCC_TOOLS_CCC_SHAREDOPTIONS_H

#include "tools/ccc/Command.h"
#include "tools/ccc/bench/Options.h"

namespace ccc {

/// For a job that really runs: its ranks, its nodes and its transport.
void addJobOptions(CLI::App &parser, bench::Arguments &to);
void addTransportOption(CLI::App &parser, bench::Arguments &to);
void addSizeOptions(CLI::App &parser, bench::Arguments &to);
/// The bundles, and all that can be forced.
void addSelectionOptions(CLI::App &parser, bench::Arguments &to);
void addBundleOption(CLI::App &parser, bench::Arguments &to);
void addDeviceOption(CLI::App &parser, bench::Arguments &to);

/// The command that was typed, for a rank to parse again.
std::vector<std::string> repeatCommand(const CLI::App &parser);
/// For this process and the ranks that it starts.
void forceSettings(const bench::Arguments &given);

} // namespace ccc

#endif // CCC_TOOLS_CCC_SHAREDOPTIONS_H
