// Random edits to the text of a schedule. Some keep it right, most do not, and
// the mutator does not know which: that is for the prover to say.

#ifndef CCC_TEST_MUTATION_MUTATOR_H
#define CCC_TEST_MUTATION_MUTATOR_H

#include <random>
#include <string>
#include <string_view>

namespace ccc::test {

/// Applies one to three edits to the file's last algorithm, and calls it
/// `name`. The result may not be well formed.
std::string mutate(std::string_view source, const std::string &name,
                   std::mt19937 &random);

} // namespace ccc::test

#endif // CCC_TEST_MUTATION_MUTATOR_H
