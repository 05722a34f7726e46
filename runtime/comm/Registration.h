// A call of cccCommRegister or cccCommDeregister, in the steps that
// HostRegistry describes. The GPUs' Registry takes its own beside them, and the
// last also tells the network of a host buffer.

#ifndef CCC_RUNTIME_COMM_REGISTRATION_H
#define CCC_RUNTIME_COMM_REGISTRATION_H

#include "runtime/comm/HostRegistry.h"

namespace ccc {

class Communicator;
class Registry;

class Registration {
public:
  static constexpr int kSteps = 4;

  /// The last step sets `*handle`.
  static Result<Registration> of(Communicator &communicator, void *buffer,
                                 uint64_t bytes, void **handle);
  static Result<Registration> ending(Communicator &communicator, void *handle);

  bool endsSameAs(const Registration &other) const {
    return ended && ended == other.ended;
  }
  /// An error breaks the job.
  Status takeStep(int step) const;

private:
  explicit Registration(Communicator &communicator)
      : communicator(&communicator) {}
  /// Null where GPU calls are impossible.
  Registry *gpuRegistry() const;
  Status announce() const;
  Status map() const;
  Status conclude() const;

  Communicator *communicator;
  /// The number of the registration that ends; 0 if one begins.
  uint64_t ended = 0;
  HostRegistry::Buffer buffer;
  bool isOnHost = false;
  void **handle = nullptr;
};

} // namespace ccc

#endif // CCC_RUNTIME_COMM_REGISTRATION_H
