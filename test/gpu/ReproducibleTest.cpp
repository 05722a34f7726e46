// CCC_REPRODUCIBLE=1 on a GPU gives the bits that it gives on the host.

#include "test/gpu/Gpu.h"
#include "test/runtime/CanonicalSums.h"

namespace ccc::test {
namespace {

class ReproducibleOnGpu : public testing::Test {
  ScopedVariable mode{"CCC_REPRODUCIBLE", "1"};
};

// Four ranks have straight-line kernels for the shortest calls.
TEST_F(ReproducibleOnGpu, SumsAreTheSameForAnySizeAndOffset) {
  onGpu(4, [](GpuComm &comm) { expectCanonicalSums(comm, {1, 77, 9001}); });
}

TEST_F(ReproducibleOnGpu, ChannelsAndProtocolsDoNotChangeTheOrder) {
  for (const std::string &protocol : protocols())
    onGpu(3,
          {.protocol = protocol,
           .channels = 3,
           .registered = protocol == "direct"},
          [](GpuComm &comm) { expectCanonicalSums(comm, {2003}); });
}

TEST_F(ReproducibleOnGpu, NodesDoNotChangeTheOrder) {
  onGpu(3, {.nodeOf = {0, 1, 0}},
        [](GpuComm &comm) { expectCanonicalSums(comm, {2003}); });
}

} // namespace
} // namespace ccc::test
