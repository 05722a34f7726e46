// Jobs between rxe0 and rxe1, through the public API.

#include "test/runtime/Fixture.h"
#include "test/verbs/Pages.h"
#include "test/verbs/SoftRoce.h"

namespace ccc::test {
namespace {

/// A process for each rank. Node 0 has only rxe0, and node 1 only rxe1.
void acrossTheLink(const std::vector<int> &nodeOf, const CommBody &body) {
  cccUniqueId id = newId();
  inProcesses(nodeOf.size(), [&](uint32_t rank) {
    ScopedVariable transports("CCC_TRANSPORTS", "shm,verbs");
    ScopedVariable devices("CCC_IB_HCA", concat("rxe", nodeOf[rank]));
    Comm comm(static_cast<int>(nodeOf.size()), id, static_cast<int>(rank),
              {.nodeOf = nodeOf});
    body(comm);
  });
}

constexpr size_t kBufferBytes = 512 << 10;

/// From rank 0 to rank 1.
void transfer(Comm &comm, Bytes memory) {
  ASSERT_TRUE(succeeds(
      comm.rank == 0
          ? cccSend(memory.data(), kBufferBytes, cccUint8, 1, comm, nullptr)
          : cccRecv(memory.data(), kBufferBytes, cccUint8, 0, comm, nullptr)));
}

bool holds(Bytes memory, uint32_t seed) {
  return std::ranges::equal(memory, mapFilled(kBufferBytes, seed).bytes());
}

class VerbsJob : public SoftRoce {};

TEST_F(VerbsJob, RegisteredBuffersAreNotCopied) {
  acrossTheLink({0, 1}, [](Comm &comm) {
    Mapping mapping = mapFilled(kBufferBytes, comm.rank);
    Bytes memory = mapping.bytes();
    void *handle = nullptr;
    ASSERT_TRUE(
        succeeds(cccCommRegister(comm, memory.data(), kBufferBytes, &handle)));
    // Now only the device can reach it: a copy would crash.
    ASSERT_EQ(mprotect(memory.data(), kBufferBytes, PROT_NONE), 0);
    transfer(comm, memory);
    ASSERT_EQ(mprotect(memory.data(), kBufferBytes, PROT_READ | PROT_WRITE), 0);
    EXPECT_TRUE(holds(memory, 0));

    // As when an application frees a buffer that is still registered.
    unmapAndMap(memory);
    fill(memory, 10 + comm.rank);
    transfer(comm, memory);
    EXPECT_TRUE(holds(memory, 10));

    EXPECT_TRUE(succeeds(cccCommDeregister(comm, handle)));
    EXPECT_TRUE(fails(cccCommDeregister(comm, handle), cccInvalidArgument,
                      HasSubstr("not registered")));
  });
}

TEST_F(VerbsJob, ALinkThatGoesDownIsAnErrorOnEveryRank) {
  acrossTheLink({0, 0, 1, 1}, [](Comm &comm) {
    std::vector<float> values(8192);
    auto sum = [&] {
      return cccAllReduce(values.data(), values.data(), values.size(),
                          cccFloat32, cccSum, comm, nullptr);
    };
    ASSERT_TRUE(succeeds(sum()));
    ASSERT_TRUE(succeeds(sum()));
    std::optional<LinkChange> down;
    if (comm.rank == 0)
      down.emplace("down");
    cccResult_t result = cccSuccess;
    ASSERT_TRUE(eventually([&] { return (result = sum()) != cccSuccess; }));
    EXPECT_TRUE(fails(result, result,
                      testing::ContainsRegex(
                          "rank [0-3] .* lost its connection to rank [0-3] "
                          ".*: rxe[01]:1: the port went down")));
    EXPECT_NE(comm.destroy(), cccSuccess);
  });
}

} // namespace
} // namespace ccc::test
