// What only librccl is asked. RCCL's header differs from NVIDIA's by these
// declarations.

#include "test/nccl/Harness.h"

#include <unordered_map>

extern "C" {
decltype(ncclAlltoAll) ncclAllToAll;
ncclResult_t ncclAllToAllv(const void *, const size_t *, const size_t *, void *,
                           const size_t *, const size_t *, ncclDataType_t,
                           ncclComm_t, cudaStream_t);
}
ncclResult_t ncclCommDump(ncclComm_t,
                          std::unordered_map<std::string, std::string> &);

namespace ccc::test {

const char *const kEmulator = "emulator-hip";

namespace {

using testing::ElementsAre;

/// For two ranks.
void checkRcclsCalls(Rank &own) {
  std::span input = own.allocate(2, own.rank + 1), output = own.allocate(2, 0);
  auto finished = [&] {
    own.finish();
    return std::vector(output.begin(), output.end());
  };
  // Rank 0 only sends, and rank 1 only receives.
  using Table = std::array<size_t, 2>;
  Table none{}, toSecond{0, 1}, fromFirst{1, 0};
  const Table &sent = own.rank == 0 ? toSecond : none;
  const Table &received = own.rank == 1 ? fromFirst : none;
  EXPECT_OK(ncclAllToAllv(input.data(), sent.data(), sent.data(), output.data(),
                          received.data(), received.data(), ncclInt, own.comm,
                          own.stream()));
  EXPECT_THAT(finished(), ElementsAre(0, own.rank));
  EXPECT_OK(ncclAllToAll(input.data(), output.data(), 1, ncclInt, own.comm,
                         own.stream()));
  EXPECT_THAT(finished(), ElementsAre(1, 2));

  std::unordered_map<std::string, std::string> dump;
  EXPECT_OK(ncclCommDump(own.comm, dump));
  EXPECT_EQ(dump["rank"], concat(own.rank));
}

TEST(Host, RunsRcclsCalls) { onNcclRanks(Memory::Host, 2, checkRcclsCalls); }
TEST(Gpu, RunsRcclsCalls) { onNcclRanks(Memory::Gpu, 2, checkRcclsCalls); }

} // namespace
} // namespace ccc::test
