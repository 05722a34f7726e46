// How the planner's parts give up. A Fault never leaves the planner: its entry
// points turn it into a Diagnostic.

#ifndef CCC_FORMAT_PLANNER_FAULT_H
#define CCC_FORMAT_PLANNER_FAULT_H

#include "format/Rows.h"
#include "format/Text.h"

#include <cstdint>
#include <exception>
#include <string>

namespace ccc::planner {

struct Fault : std::exception {
  /// Continues "rank 2 ...".
  std::string predicate;
  /// If not set, the fault is the running instruction's.
  SiteId site = kNone;
};

template <typename... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void faultAt(SiteId site,
                                                    const Pieces &...pieces) {
  Fault fault;
  fault.predicate = concat(pieces...);
  fault.site = site;
  throw fault;
}

template <typename... Pieces>
[[noreturn]] void fault(const Pieces &...pieces) {
  faultAt(kNone, pieces...);
}

/// Only damaged bytecode holds a team, a view or a row that does not exist.
inline size_t checkedHandle(int64_t handle, size_t count, const char *what) {
  if (static_cast<uint64_t>(handle) >= count)
    fault("uses a ", what, " that does not exist");
  return static_cast<size_t>(handle);
}

inline Protocol checkedProtocol(int64_t number) {
  return static_cast<Protocol>(
      checkedHandle(number, kProtocolNames.size(), "protocol"));
}

inline uint32_t checkedRange(int64_t value, uint32_t least, uint32_t most,
                             const char *what) {
  if (value < least || value > most)
    fault("asks for ", value, ' ', what, "; the range is ", least, " to ",
          most);
  return static_cast<uint32_t>(value);
}

/// Bounds a resource that the planner spends.
class Budget {
public:
  Budget(uint64_t limit, const char *what) : limit(limit), what(what) {}

  void spend(uint64_t amount) {
    if (amount > limit - used)
      fault("needs more than ", limit, ' ', what);
    used += amount;
  }
  uint64_t total() const { return limit; }
  uint64_t spent() const { return used; }

private:
  uint64_t used = 0;
  uint64_t limit;
  const char *what;
};

} // namespace ccc::planner

#endif // CCC_FORMAT_PLANNER_FAULT_H
