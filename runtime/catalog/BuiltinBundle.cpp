#include "runtime/catalog/BuiltinBundle.h"

asm(".pushsection .rodata\n"
    ".balign 64\n"
    "builtinBundleBegin:\n"
    ".incbin \"" CCC_BUILTIN_BUNDLE "\"\n"
    "builtinBundleEnd:\n"
    ".popsection\n");

extern "C" {
[[gnu::visibility("hidden")]] extern const char builtinBundleBegin[];
[[gnu::visibility("hidden")]] extern const char builtinBundleEnd[];
}

std::string_view ccc::builtinBundleBytes() {
  return {builtinBundleBegin, builtinBundleEnd};
}
