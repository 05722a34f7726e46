// A call of cccCommRegister or cccCommDeregister, in the steps that Registry
// describes. The last also tells the network of a host buffer. Where GPU calls
// are impossible it waits for nobody.

#ifndef CCC_RUNTIME_COMM_REGISTRATION_H
#define CCC_RUNTIME_COMM_REGISTRATION_H

#include "runtime/gpu/Registry.h"

namespace ccc {

class Communicator;
namespace net {
class Adoptions;
}

class Registration {
public:
  static constexpr int kSteps = 3;

  /// The last step sets `*handle`.
  static Registration of(Communicator &communicator, void *buffer,
                         uint64_t bytes, void **handle);
  static Result<Registration> ending(Communicator &communicator, void *handle);

  bool endsSameAs(const Registration &other) const {
    return (registry || adoptions) && change.ending &&
           change.ending == other.change.ending;
  }
  Status takeStep(int step) const;

private:
  explicit Registration(Communicator &communicator);
  Status conclude() const;

  // Either may be null.
  Registry *registry;
  net::Adoptions *adoptions;
  Registry::Change change;
  /// The buffer, unless it is a GPU's.
  std::span<std::byte> hostMemory;
  void **handle = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_REGISTRATION_H
