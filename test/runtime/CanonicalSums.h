// What CCC_REPRODUCIBLE=1 promises, as a check for any device: inputs whose sum
// depends on the order, and the one result that every call must give.

#ifndef CCC_TEST_RUNTIME_CANONICALSUMS_H
#define CCC_TEST_RUNTIME_CANONICALSUMS_H

#include "test/runtime/CheckedCall.h"

#include <bit>
#include <cmath>
#include <random>

namespace ccc::test {

/// In f32 or bf16.
class CanonicalSums {
public:
  CanonicalSums(Comm &comm, ElementType type) : comm(comm), type(type) {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> fraction(-1, 1);
    std::vector<ElementBits> own, sums;
    for (size_t i = 0; i < Sequence::kPeriod; ++i) {
      float sum = 0;
      for (int rank = 0; rank < comm.ranks; ++rank) {
        uint64_t bits = round(std::ldexp(fraction(random), random() % 24));
        sum += std::bit_cast<float>(static_cast<uint32_t>(bits << shift()));
        if (rank == comm.rank)
          own.push_back({bits});
      }
      sums.push_back({round(sum)});
    }
    inputs.emplace(type, own);
    results.emplace(type, sums);
  }

  /// Each reduces the elements from number `first` on.
  testing::AssertionResult allReduce(size_t first, size_t count) {
    return check(first, count, true, [&](std::byte *in, std::byte *out) {
      return cccAllReduce(in, out, count, toApi(type), cccSum, comm, stream());
    });
  }
  testing::AssertionResult reduce(size_t first, size_t count, int root) {
    return check(first, count, comm.rank == root,
                 [&](std::byte *in, std::byte *out) {
                   return cccReduce(in, out, count, toApi(type), cccSum, root,
                                    comm, stream());
                 });
  }
  testing::AssertionResult scatterThenGather(size_t first, size_t each) {
    return check(
        first, each * comm.ranks, true, [&](std::byte *in, std::byte *out) {
          std::byte *own = out + comm.rank * each * traitsOf(type).bytes;
          cccResult_t result = cccReduceScatter(in, own, each, toApi(type),
                                                cccSum, comm, stream());
          return result != cccSuccess
                     ? result
                     : cccAllGather(own, out, each, toApi(type), comm,
                                    stream());
        });
  }
  /// Rank r reduces r + 1 times `least` elements.
  testing::AssertionResult scatterThenGatherUnevenly(size_t first,
                                                     size_t least) {
    std::vector<size_t> counts, offsets;
    size_t total = 0;
    for (int rank = 0; rank < comm.ranks; ++rank) {
      offsets.push_back(total);
      total += counts.emplace_back((rank + 1) * least);
    }
    return check(first, total, true, [&](std::byte *in, std::byte *out) {
      std::byte *own = out + offsets[comm.rank] * traitsOf(type).bytes;
      cccResult_t result = cccReduceScatterv(
          in, counts.data(), offsets.data(), own, counts[comm.rank],
          toApi(type), cccSum, comm, stream());
      return result != cccSuccess
                 ? result
                 : cccAllGatherv(own, counts[comm.rank], out, counts.data(),
                                 offsets.data(), toApi(type), comm, stream());
    });
  }

private:
  unsigned shift() const { return 32 - 8 * traitsOf(type).bytes; }
  /// To nearest, ties to even.
  uint64_t round(float value) const {
    auto bits = std::bit_cast<uint32_t>(value);
    return shift() == 0 ? bits : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  cccStream_t stream() const { return streamOf(comm.workspace); }

  template <typename Call>
  testing::AssertionResult check(size_t first, size_t count, bool getsResult,
                                 Call call) {
    size_t elementBytes = traitsOf(type).bytes, bytes = count * elementBytes;
    GuardedBuffer in(bytes, first % 4 * elementBytes, comm.workspace);
    GuardedBuffer out(bytes, 0, comm.workspace);
    in.fill(*inputs, first, 0, bytes);
    if (getsResult)
      out.expect(*results, first, 0, bytes);
    testing::AssertionResult result = succeeds(call(in.data(), out.data()));
    return (result ? out.verify() : result)
           << " with " << count << " elements from " << first;
  }

  Comm &comm;
  ElementType type;
  std::optional<Sequence> inputs, results;
};

inline void expectCanonicalSums(Comm &comm,
                                std::initializer_list<size_t> counts) {
  for (ElementType type : {ElementType::F32, ElementType::BF16}) {
    CanonicalSums sums(comm, type);
    for (size_t count : counts) {
      size_t first = count % 101;
      EXPECT_TRUE(sums.allReduce(first, count));
      EXPECT_TRUE(
          sums.reduce(first, count, static_cast<int>(count % comm.ranks)));
      EXPECT_TRUE(sums.scatterThenGather(first, count / comm.ranks + 1));
      EXPECT_TRUE(sums.scatterThenGatherUnevenly(first, count / 64 + 1));
    }
  }
}

} // namespace ccc::test

#endif // CCC_TEST_RUNTIME_CANONICALSUMS_H
