// The host buffers that the application has registered with one communicator.
// A transport may send from them and receive into them in place.

#ifndef CCC_RUNTIME_NETWORK_ADOPTIONS_H
#define CCC_RUNTIME_NETWORK_ADOPTIONS_H

#include "runtime/network/Transport.h"

#include <map>

namespace ccc::net {

class Adoptions {
public:
  explicit Adoptions(Transport &transport) : transport(transport) {}

  void begin(uint64_t number, std::span<std::byte> buffer) {
    buffers[number] = buffer;
    if (!buffer.empty())
      transport.adopt(buffer);
  }
  void end(uint64_t number) {
    if (auto ended = buffers.extract(number); ended && !ended.mapped().empty())
      transport.disown(ended.mapped());
  }

private:
  Transport &transport;
  std::map<uint64_t, std::span<std::byte>> buffers;
};

} // namespace ccc::net

#endif // CCC_RUNTIME_NETWORK_ADOPTIONS_H
