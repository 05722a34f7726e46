#include "test/runtime/OwnOperators.h"

#include "test/codegen/Reference.h"

#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

namespace ccc::test {
namespace {

constexpr std::array kReducingCollectives = {
    Collective::AllReduce, Collective::Reduce, Collective::ReduceScatter,
    Collective::ReduceScatterV};

/// One rank's part of a call, in which its result has about `count` elements.
class ReducingCall {
public:
  ReducingCall(Comm &comm, Workspace *workspace, Collective collective,
               size_t count)
      : comm(comm), workspace(workspace), collective(collective),
        root(static_cast<int>(count % comm.ranks)), inputs(count),
        outputs(count) {
    if (collective == Collective::Reduce && comm.rank != root)
      outputs = 0;
    if (!isPerRank(traitsOf(collective).input))
      return;
    inputs = 0;
    for (int rank = 0; rank < comm.ranks; ++rank) {
      offsets.push_back(inputs);
      inputs += counts.emplace_back(traitsOf(collective).uneven
                                        ? count + 3 * static_cast<size_t>(rank)
                                        : count);
    }
    first = offsets[comm.rank];
    outputs = counts[comm.rank];
  }

  /// `elementAt` gives this rank's input.
  template <typename Generate>
  auto run(cccDataType_t type, cccRedOp_t op, bool inPlace,
           Generate elementAt) {
    std::vector<decltype(elementAt(0))> input(inputs), output(outputs);
    for (size_t i = 0; i < inputs; ++i)
      input[i] = elementAt(i);
    run(type, op, inPlace, std::as_bytes(std::span(input)),
        std::as_writable_bytes(std::span(output)));
    return output;
  }

  void run(cccDataType_t type, cccRedOp_t op, bool inPlace,
           std::span<const std::byte> input, std::span<std::byte> output) {
    // The output is followed by a guard.
    Bytes memory(input.begin(), input.end());
    memory.resize(input.size() + output.size() + 16, std::byte{0xa5});
    Bytes expected = memory;
    size_t at = inPlace ? first * (input.size() / inputs) : input.size();
    std::shared_ptr<std::byte> device;
    if (workspace) {
      device = workspace->allocate(memory.size());
      workspace->upload(device.get(), memory);
    }
    std::byte *base = workspace ? device.get() : memory.data();
    if (issue(base, base + at, type, op) != cccSuccess)
      throw std::runtime_error(cccGetLastError(nullptr));
    if (workspace)
      workspace->download(memory, base);
    std::ranges::copy(std::span(memory).subspan(at, output.size()),
                      output.begin());
    std::ranges::copy(output, &expected[at]);
    EXPECT_TRUE(memory == expected) << "more than the output has changed";
  }

  /// The input element that the result starts with.
  size_t firstOutput() const { return first; }

private:
  cccResult_t issue(const void *in, void *out, cccDataType_t type,
                    cccRedOp_t op) {
    cccStream_t stream = streamOf(workspace);
    switch (collective) {
    case Collective::AllReduce:
      return cccAllReduce(in, out, inputs, type, op, comm, stream);
    case Collective::Reduce:
      return cccReduce(in, out, inputs, type, op, root, comm, stream);
    case Collective::ReduceScatter:
      return cccReduceScatter(in, out, outputs, type, op, comm, stream);
    default:
      return cccReduceScatterv(in, counts.data(), offsets.data(), out, outputs,
                               type, op, comm, stream);
    }
  }

  Comm &comm;
  Workspace *workspace;
  Collective collective;
  int root;
  size_t inputs, outputs, first = 0;
  std::vector<size_t> counts, offsets;
};

uint32_t scrambled(int rank, size_t index) {
  uint64_t mixed = (index * 64 + rank + 1) * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

/// Between -8 and 8, with 24 bits.
float realAt(int rank, size_t index) {
  return std::ldexp(static_cast<float>(scrambled(rank, index) >> 8), -20) - 8;
}

/// `matches` gets a result, and the inputs folded from rank 0 on.
template <typename Generate, typename Fold, typename Compare = std::equal_to<>>
void expectFolded(Comm &comm, const char *op, cccDataType_t type, size_t count,
                  Generate elementAt, Fold fold, Compare matches = {}) {
  for (Collective collective : kReducingCollectives)
    for (bool inPlace : {false, true}) {
      ReducingCall call(comm, comm.workspace, collective, count);
      auto results =
          call.run(type, findOperator(comm, op), inPlace,
                   [&](size_t i) { return elementAt(comm.rank, i); });
      size_t wrong = 0, index = call.firstOutput();
      for (const auto &result : results) {
        auto total = elementAt(0, index);
        for (int rank = 1; rank < comm.ranks; ++rank)
          total = fold(total, elementAt(rank, index));
        wrong += !matches(result, total);
        ++index;
      }
      EXPECT_EQ(wrong, 0U) << op << " of " << count << " in "
                           << comm.lastCall().schedule;
    }
}

float valueOfHalf(ElementType type, uint16_t bits) {
  int fractionBits = type == ElementType::F16 ? 10 : 7;
  int bias = type == ElementType::F16 ? 15 : 127;
  int exponent = (bits & 0x7fff) >> fractionBits;
  int significand =
      bits % (1 << fractionBits) + (exponent ? 1 << fractionBits : 0);
  return std::ldexp(static_cast<float>(bits >> 15 ? -significand : significand),
                    std::max(exponent, 1) - bias - fractionBits);
}

} // namespace

cccRedOp_t findOperator(Comm &comm, const char *name) {
  cccRedOp_t op = cccSum;
  if (cccRedOpFind(&op, name, comm) != cccSuccess)
    throw std::runtime_error(cccGetLastError(nullptr));
  return op;
}

Bytes randomBytes(int rank, size_t size) {
  std::vector<uint64_t> edges = specialValues(ElementType::F32);
  edges.push_back(UINT32_MAX);
  std::mt19937 random(rank);
  Bytes bytes(size);
  for (size_t at = 0; at < size; at += 4) {
    uint32_t word = random() % 4 ? random() : edges[random() % edges.size()];
    std::memcpy(&bytes[at], &word, std::min<size_t>(4, size - at));
  }
  return bytes;
}

Bytes allReduced(Comm &comm, Workspace *workspace, const char *op,
                 const Bytes &input) {
  cccRedOp_t found = findOperator(comm, op);
  cccRedOpInfo_t info{sizeof info};
  EXPECT_TRUE(succeeds(cccRedOpGetInfo(found, comm, &info)));
  Bytes output(input.size());
  ReducingCall(comm, workspace, Collective::AllReduce,
               input.size() / info.elementSize)
      .run(cccRecord, found, false, input, output);
  return output;
}

void expectCommutingExamples(Comm &comm, size_t count) {
  struct Best {
    float value;
    int32_t index;
    bool operator==(const Best &) const = default;
  };
  expectFolded(
      comm, "argmax", cccRecord, count,
      [](int rank, size_t i) {
        // Many are equal.
        return Best{static_cast<float>(scrambled(rank, i) % 3),
                    static_cast<int32_t>(scrambled(rank, i + 1))};
      },
      [](Best a, Best b) {
        return std::pair(b.value, a.index) < std::pair(a.value, b.index) ? a
                                                                         : b;
      });
  expectFolded(
      comm, "logsumexp", cccFloat32, count, realAt,
      [](double a, double b) {
        return static_cast<float>(std::log(std::exp(a) + std::exp(b)));
      },
      [](float a, float b) { return std::abs(a - b) < 1e-5; });
}

void expectOperandsInOrder(Comm &comm, size_t count) {
  using Map = std::array<uint32_t, 2>;
  expectFolded(
      comm, "compose", cccRecord, count,
      [](int rank, size_t i) {
        return Map{scrambled(rank, 2 * i) | 1, scrambled(rank, 2 * i + 1)};
      },
      [](Map f, Map g) { return Map{g[0] * f[0], g[0] * f[1] + g[1]}; });
}

void expectNarrowedResults(Comm &comm, Collective collective, size_t count,
                           cccRedOp_t op) {
  auto elementAt = [&](size_t i) { return realAt(comm.rank, i); };
  for (ElementType wire : {ElementType::BF16, ElementType::F16}) {
    bool isF16 = wire == ElementType::F16;
    ReducingCall call(comm, comm.workspace, collective, count);
    std::vector<float> expected;
    for (uint16_t bits :
         call.run(isF16 ? cccFloat16 : cccBfloat16, op, false, [&](size_t i) {
           return static_cast<uint16_t>(encodeFloat(wire, elementAt(i)));
         }))
      expected.push_back(valueOfHalf(wire, bits));
    for (int turn : {0, 1})
      EXPECT_TRUE(call.run(isF16 ? cccFloat32AsFloat16 : cccFloat32AsBfloat16,
                           op, (comm.rank + turn) % 2 == 0,
                           elementAt) == expected)
          << count << " as " << traitsOf(wire).name << " in "
          << comm.lastCall().schedule;
  }
}

void expectMismatched(Comm &comm, Reducing usual, Reducing odd,
                      const std::string &message) {
  Reducing own = comm.rank == comm.ranks - 1 ? odd : usual;
  std::array<double, 64> host{};
  std::shared_ptr<std::byte> device =
      comm.workspace ? comm.workspace->allocate(sizeof host) : nullptr;
  void *data = device ? static_cast<void *>(device.get()) : host.data();
  cccAllReduce(data, data, host.size(), own.type,
               own.op ? findOperator(comm, own.op) : cccSum, comm,
               streamOf(comm.workspace));
  comm.expectBroken(cccInvalidUsage, testing::ContainsRegex(message));
}

} // namespace ccc::test
