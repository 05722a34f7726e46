// No wrong result: not after a mismatch, not where a counter wraps, not for
// special values, and not in a long run of random calls.

#include "test/codegen/Reference.h"
#include "test/robustness/Fabric.h"
#include "test/runtime/Soak.h"

namespace ccc::test {
namespace {

CCC_SUITE_ON(allFabrics(), Results);

/// Nobody asks for it in the meantime.
void expectErrorAfterTwoSeconds(Comm &comm, const Moment &since,
                                const testing::Matcher<std::string> &message) {
  std::this_thread::sleep_for(2s - 1s * since.secondsAgo());
  cccResult_t error = cccSuccess;
  cccCommGetAsyncError(comm, &error);
  EXPECT_EQ(error, cccInvalidUsage);
  comm.expectBroken(cccInvalidUsage, message);
}

TEST_P(Results, AMismatchReachesEveryRankWithinTwoSeconds) {
  struct Mismatch {
    Case usual, odd;
    const char *words;
  };
  const std::vector<Mismatch> mismatches{
      {{},
       {Collective::AllGather},
       " called allgather, rank . called allreduce"},
      {{.count = 409600},
       {.count = 409598},
       " passed count 409598, rank . passed 409600"},
      {{.count = 409600},
       {.count = 1},
       " passed count 1, rank . passed 409600"},
      {{}, {.type = ElementType::I32}, " passed type i32, rank . passed f32"},
      {{}, {.op = Operator::Max}, " passed op.* max, rank . passed sum"},
      {{Collective::Broadcast},
       {.collective = Collective::Broadcast, .root = 3},
       " passed root 3, rank . passed 0"}};
  // Each job starts while those before it sleep.
  std::vector<std::vector<Process>> jobs;
  for (const Mismatch &mismatch : mismatches) {
    Gate ready, returned;
    Moment issue;
    jobs.push_back(start(4, {}, [&](Comm &comm) {
      EXPECT_EQ(complete(comm, {}), cccSuccess);
      ready.meet(comm.ranks);
      issue.mark();
      complete(comm, comm.rank == 3 ? mismatch.odd : mismatch.usual);
      EXPECT_LT(issue.secondsAgo(), 2);
      returned.arrive();
      expectErrorAfterTwoSeconds(
          comm, issue,
          AllOf(HasSubstr("#2 does not match"), names(3, mismatch.words)));
    }));
    returned.await(4);
  }
  for (std::vector<Process> &job : jobs)
    finish(std::move(job));
}

TEST_P(Results, AReceiveOfAnotherLengthIsAnErrorAndStaysInItsBuffer) {
  for (size_t expected : {4, 16})
    finish(start(2, {}, [&](Comm &comm) {
      size_t count = comm.rank == 0 ? 8 : expected;
      GuardedBuffer buffer(count * sizeof(float), 0, comm.workspace);
      cccStream_t stream = streamOf(comm.workspace);
      if (comm.rank == 0)
        cccSend(buffer.data(), count, cccFloat, 1, comm, stream);
      else
        cccRecv(buffer.data(), count, cccFloat, 0, comm, stream);
      EXPECT_TRUE(buffer.guardsAreIntact());
      comm.expectBroken(cccInvalidUsage,
                        names(0, concat(" sent 8 .*expected ", expected)));
    }));
}

TEST_P(Results, AreRightWhereCountersPassTwoToThe31And32) {
  for (unsigned power : {31, 32}) {
    ScopedVariable first("CCC_FIRST_FLAG", concat((uint64_t{1} << power) - 9));
    finish(start(3, {}, [&](Comm &comm) {
      for (int round = 0; round < 20; ++round) {
        Traffic traffic(comm);
        inGroup([&] {
          traffic.send((comm.rank + 1) % 3, 8 << round % 12);
          traffic.receive((comm.rank + 2) % 3, 8 << round % 12);
        });
        traffic.call({.count = 2});
        traffic.call({.count = isOnDevice() ? 2000U : 200000U});
      }
    }));
  }
}

/// Every pair of special values, one from each of two ranks.
void expectDocumentedBits(Comm &comm, Reduction reduction) {
  auto [type, op] = reduction;
  size_t width = traitsOf(type).bytes;
  std::vector<uint64_t> values = specialValues(type);
  std::vector<std::byte> data, expected;
  auto append = [&](std::vector<std::byte> &bytes, uint64_t bits) {
    std::ranges::copy(std::as_bytes(std::span(&bits, 1)).first(width),
                      std::back_inserter(bytes));
  };
  for (uint64_t first : values)
    for (uint64_t second : values) {
      append(data, comm.rank == 0 ? first : second);
      append(expected, reduceElement(type, op, std::array{first, second}, 2));
    }
  std::shared_ptr<std::byte> onDevice;
  if (comm.workspace) {
    onDevice = comm.workspace->allocate(data.size());
    comm.workspace->upload(onDevice.get(), data);
  }
  std::byte *buffer = onDevice ? onDevice.get() : data.data();
  ASSERT_TRUE(
      succeeds(cccAllReduce(buffer, buffer, data.size() / width, toApi(type),
                            toApi(op), comm, streamOf(comm.workspace))));
  if (comm.workspace)
    comm.workspace->download(data, buffer);
  EXPECT_TRUE(data == expected) << traitsOf(type).name << ' ' << nameOf(op);
}

TEST_P(Results, OfSpecialValuesHaveTheDocumentedBitsOnEveryRank) {
  finish(start(2, {}, [](Comm &comm) {
    using enum ElementType;
    using enum Operator;
    for (ElementType type : {I8, U8, I32, I64, F16, BF16, F32, F64})
      for (Operator op : {Sum, Product, Min, Max, Average})
        expectDocumentedBits(comm, {type, op});
  }));
}

uint64_t numberInVariable(const char *name, uint64_t otherwise) {
  const char *text = std::getenv(name);
  return text ? std::stoull(text) : otherwise;
}

/// CCC_TEST_SOAK_SECONDS makes it go on with further seeds for so long.
TEST_P(Results, OfASoakAreRight) {
  auto end = Clock::now() + 1s * numberInVariable("CCC_TEST_SOAK_SECONDS", 0);
  uint64_t first = numberInVariable("CCC_TEST_SOAK_SEED", 1), seed = first;
  for (; !HasFailure() && (seed < first + 5 || Clock::now() < end); ++seed)
    finish(start(
        static_cast<int>(1 + seed % (isOnDevice() ? 4 : 7)), {.timeout = 20},
        [&](Comm &comm) { soak(comm, seed, isOnDevice() ? 10 : 40); }));
  std::printf("soaked with seeds %lu to %lu\n", first, seed - 1);
}

} // namespace
} // namespace ccc::test
