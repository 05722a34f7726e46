// The registered host buffers that the ranks of a node read in place: those
// that this rank may lend, and its views of the others'. It owns no memory, and
// only the thread that runs the rank uses it.

#ifndef CCC_RUNTIME_TRANSPORT_SHAREDBUFFERS_H
#define CCC_RUNTIME_TRANSPORT_SHAREDBUFFERS_H

#include "runtime/transport/Message.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <utility>

namespace ccc {

class SharedBuffers {
public:
  using Bytes = std::span<const std::byte>;

  /// Every rank of the node has a view of `buffer`, which lies in `allocation`.
  void addOwn(uint64_t registration, Bytes buffer, Bytes allocation) {
    own[{addressOf(buffer.data()), registration}] = {
        buffer.size(), addressOf(allocation.data()) + allocation.size()};
  }
  void removeOwn(uint64_t registration, Bytes buffer) {
    own.erase({addressOf(buffer.data()), registration});
  }
  void addView(uint32_t owner, uint64_t registration, Bytes view) {
    views[{owner, registration}] = view;
  }
  void removeView(uint32_t owner, uint64_t registration) {
    views.erase({owner, registration});
  }

  bool hasOwn() const { return !own.empty(); }

  /// Nothing unless the bytes lie in one buffer of this rank's.
  std::optional<Loan> loanOf(Bytes wanted) const {
    uintptr_t address = addressOf(wanted.data());
    // Buffers may overlap, but only within an allocation.
    for (std::reverse_iterator entry(own.upper_bound({address, UINT64_MAX}));
         entry != own.rend() && entry->second.allocationEnd > address;
         ++entry) {
      auto [start, registration] = entry->first;
      if (address - start + wanted.size() <= entry->second.bytes)
        return Loan{registration, address - start};
    }
    return std::nullopt;
  }

  /// Where this rank reads what `owner` has lent; null if it has no such view.
  const std::byte *find(uint32_t owner, const Loan &loan,
                        uint64_t bytes) const {
    auto view = views.find({owner, loan.registration});
    if (view == views.end() || loan.offset + bytes > view->second.size())
      return nullptr;
    return view->second.data() + loan.offset;
  }

private:
  struct Own {
    uint64_t bytes = 0;
    uintptr_t allocationEnd = 0;
  };

  static uintptr_t addressOf(const std::byte *pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
  }

  /// By address and registration.
  std::map<std::pair<uintptr_t, uint64_t>, Own> own;
  /// By owner and registration.
  std::map<std::pair<uint32_t, uint64_t>, Bytes> views;
};

} // namespace ccc

#endif // CCC_RUNTIME_TRANSPORT_SHAREDBUFFERS_H
