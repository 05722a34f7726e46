// A stand-in for a bundle from before the bitwise and logical operators.

#ifndef CCC_TEST_RUNTIME_OLDERBUNDLE_H
#define CCC_TEST_RUNTIME_OLDERBUNDLE_H

#include "format/Bundle.h"
#include "format/Files.h"
#include "format/Movers.h"
#include "format/Text.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace ccc::test {

/// A copy of a bundle in which those movers cannot be found. It is a file for
/// as long as this lives.
class OlderBundle {
public:
  explicit OlderBundle(const std::string &original) {
    Bundle bundle = readBundle(original).value();
    for (CodeObject &object : bundle.codeObjects)
      if (std::ranges::count(kHostTargets, object.target))
        for (std::string_view name : {"ccc_band", "ccc_bor", "ccc_bxor",
                                      "ccc_land", "ccc_lor", "ccc_lxor"})
          for (size_t at = 0;
               (at = object.image.find(name, at)) != std::string::npos;)
            object.image[at] = '_';
    EXPECT_TRUE(writeFileAtomically(path, encodeBundle(bundle)));
  }
  OlderBundle(const OlderBundle &) = delete;
  ~OlderBundle() { std::remove(path.c_str()); }

  const std::string path =
      concat(testing::TempDir(), "ccc-older-", getpid(), ".cccb");
};

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_OLDERBUNDLE_H
