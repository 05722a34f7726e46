// Links with lld, in this process. Any thread may call; links take turns.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_LINKER_H
#define CCC_COMPILER_CODEGEN_TARGETS_LINKER_H

#include <tl/expected.hpp>

#include <string>
#include <string_view>

namespace ccc {

/// Makes a shared object of one ELF object. An undefined symbol is an error, so
/// the result needs no other library.
tl::expected<std::string, std::string>
linkSharedObject(std::string_view object);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_LINKER_H
