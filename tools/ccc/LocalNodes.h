// How the ranks of one machine act as several nodes.

#ifndef CCC_TOOLS_CCC_LOCALNODES_H
#define CCC_TOOLS_CCC_LOCALNODES_H

#include "format/Text.h"

#include <cstdint>
#include <cstdlib>
#include <string>

namespace ccc {

/// For CCC_NODE. Ranks are dealt out in blocks, the larger ones first.
inline std::string nameLocalNode(uint32_t rank, uint32_t ranks,
                                 uint32_t nodes) {
  uint32_t small = ranks / nodes, larger = ranks % nodes;
  uint32_t node = rank < larger * (small + 1) ? rank / (small + 1)
                                              : (rank - larger) / small;
  return concat("node", node);
}

/// For this process and those it starts, unless the user chose interfaces. Call
/// it before there are other threads.
inline void stayOnLoopback() {
  setenv("CCC_SOCKET_IFNAME", "=lo", /*overwrite=*/0);
}

} // namespace ccc

#endif // CCC_TOOLS_CCC_LOCALNODES_H
