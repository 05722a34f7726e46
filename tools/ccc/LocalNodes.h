// How the ranks of one machine act as several nodes.

#ifndef CCC_TOOLS_CCC_LOCALNODES_H
#define CCC_TOOLS_CCC_LOCALNODES_H

#include "format/Shape.h"
#include "format/Text.h"

#include <cstdint>
#include <cstdlib>
#include <string>

namespace ccc {

/// For CCC_NODE.
inline std::string nameLocalNode(uint32_t rank, uint32_t ranks,
                                 uint32_t nodes) {
  return concat("node", nodeInBlocks(rank, ranks, nodes));
}

/// For this process and those it starts, unless the user chose interfaces. Call
/// it before there are other threads.
inline void stayOnLoopback() {
  setenv("CCC_SOCKET_IFNAME", "=lo", /*overwrite=*/0);
}

} // namespace ccc

#endif // CCC_TOOLS_CCC_LOCALNODES_H
