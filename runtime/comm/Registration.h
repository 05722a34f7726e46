// A call of cccCommRegister or cccCommDeregister, in the steps that Registry
// describes. Where GPU calls are impossible it does nothing, and waits for
// nobody.

#ifndef CCC_RUNTIME_COMM_REGISTRATION_H
#define CCC_RUNTIME_COMM_REGISTRATION_H

#include "runtime/gpu/Registry.h"

namespace ccc {

class Registration {
public:
  static constexpr int kSteps = 3;

  /// `registry` may be null. The last step sets `*handle`.
  static Registration of(Registry *registry, const void *buffer, uint64_t bytes,
                         void **handle);
  static Result<Registration> ending(Registry *registry, void *handle);

  bool endsSameAs(const Registration &other) const {
    return registry && change.ending && change.ending == other.change.ending;
  }
  Status takeStep(int step) const;

private:
  Registry *registry = nullptr;
  Registry::Change change;
  void **handle = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_REGISTRATION_H
