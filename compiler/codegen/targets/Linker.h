// Links with lld, in this process. Any thread may call; links take turns.

#ifndef CCC_COMPILER_CODEGEN_TARGETS_LINKER_H
#define CCC_COMPILER_CODEGEN_TARGETS_LINKER_H

#include <tl/expected.hpp>

#include <string>
#include <string_view>

namespace ccc {

/// What becomes of a symbol that the object uses and does not define. If they
/// are refused, the result needs no other library.
enum class Undefined : bool { Refused, Allowed };

/// Makes a shared object of one ELF object, for the host or an AMD GPU.
tl::expected<std::string, std::string> linkSharedObject(std::string_view object,
                                                        Undefined undefined);

} // namespace ccc

#endif // CCC_COMPILER_CODEGEN_TARGETS_LINKER_H
