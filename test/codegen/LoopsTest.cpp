// That every mover reads and writes the right bytes and no others, whatever the
// length, the alignment, the aliasing and the number of operands.

#include "test/codegen/Levels.h"
#include "test/codegen/Reference.h"

#include <sys/mman.h>

#include <cstring>
#include <optional>
#include <random>
#include <set>

namespace ccc::test {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kMostSources = 9;
constexpr size_t kMostDestinations = 3;
constexpr size_t kBuffers = kMostSources + kMostDestinations;

/// Each buffer is a page with an inaccessible one on either side, which catches
/// the stray reads that guard bytes cannot.
class FencedPages {
public:
  FencedPages()
      : start(static_cast<std::byte *>(mmap(
            nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    for (size_t i = 0; i < kBuffers; ++i)
      EXPECT_EQ(mprotect(page(i), kPage, PROT_READ | PROT_WRITE), 0);
  }
  FencedPages(const FencedPages &) = delete;
  FencedPages &operator=(const FencedPages &) = delete;
  ~FencedPages() { munmap(start, kBytes); }

  std::byte *page(size_t index) const {
    return start + (2 * index + 1) * kPage;
  }

private:
  static constexpr size_t kBytes = (2 * kBuffers + 1) * kPage;
  std::byte *start;
};

struct Call {
  Mover mover = nullptr;
  ElementType type = ElementType::U8;
  /// None for a copy.
  std::optional<Operator> op;
  size_t sources = 1;
  size_t destinations = 1;
  size_t bytes = 0;
};

class Loops : public EachLevel {
protected:
  Loops() {
    for (std::byte &byte : noise)
      byte = static_cast<std::byte>(random());
  }

  /// Tries each length up to two of the widest blocks, and some longer ones.
  testing::AssertionResult sweep(Call call, MoverShape shape) {
    size_t elementBytes = traitsOf(call.type).bytes;
    bool fixed = shape == MoverShape::Single || shape == MoverShape::Double;
    for (call.bytes = 0; call.bytes < kPage - 64;
         call.bytes += elementBytes * (call.bytes < 520 ? 1 : 1 + pick(600))) {
      call.sources = fixed ? 2 : 1 + pick(kMostSources);
      if (!call.op)
        call.sources = 1;
      call.destinations = shape == MoverShape::Single ? 1 : 2;
      if (!fixed)
        call.destinations = 1 + pick(kMostDestinations);
      if (testing::AssertionResult result = run(call); !result)
        return result << " with " << call.bytes << " bytes, " << call.sources
                      << " sources and " << call.destinations
                      << " destinations";
    }
    return testing::AssertionSuccess();
  }

private:
  size_t pick(size_t choices) { return random() % choices; }

  /// Fills a page with noise and places an operand in it: against either fence,
  /// or at any element of the first cache line.
  std::byte *place(size_t buffer, const Call &call) {
    std::memcpy(pages.page(buffer), &noise[pick(kPage)], kPage);
    size_t elementBytes = traitsOf(call.type).bytes;
    std::array<size_t, 3> offsets = {0, kPage - call.bytes,
                                     pick(64 / elementBytes) * elementBytes};
    return pages.page(buffer) + offsets[pick(offsets.size())];
  }

  static std::vector<std::byte> expect(const Call &call,
                                       const std::vector<std::byte *> &sources,
                                       uint64_t divisor) {
    std::vector<std::byte> result(sources[0], sources[0] + call.bytes);
    size_t elementBytes = traitsOf(call.type).bytes;
    std::vector<uint64_t> operands(sources.size());
    for (size_t at = 0; call.op && at < call.bytes; at += elementBytes) {
      for (size_t i = 0; i < sources.size(); ++i)
        std::memcpy(&operands[i], sources[i] + at, elementBytes);
      uint64_t bits = reduceElement(call.type, *call.op, operands, divisor);
      std::memcpy(&result[at], &bits, elementBytes);
    }
    return result;
  }

  testing::AssertionResult run(const Call &call) {
    size_t buffers = call.sources + call.destinations;
    std::vector<std::byte *> sources, destinations;
    for (size_t i = 0; i < buffers; ++i)
      (i < call.sources ? sources : destinations).push_back(place(i, call));
    if (pick(2) == 0)
      destinations[pick(call.destinations)] = sources[pick(call.sources)];

    uint64_t divisor = 1 + pick(9);
    std::vector<std::byte> result = expect(call, sources, divisor);
    for (size_t i = 0; i < buffers; ++i)
      std::memcpy(expected.page(i), pages.page(i), kPage);
    for (std::byte *destination : destinations)
      std::ranges::copy(result,
                        expected.page(0) + (destination - pages.page(0)));

    call.mover(sources.data(), sources.size(), destinations.data(),
               destinations.size(), call.bytes, divisor);
    for (size_t i = 0; i < buffers; ++i)
      if (std::memcmp(expected.page(i), pages.page(i), kPage) != 0)
        return testing::AssertionFailure() << "buffer " << i << " is wrong";
    return testing::AssertionSuccess();
  }

  std::mt19937 random{1};
  std::array<std::byte, 2 * kPage> noise{};
  FencedPages pages, expected;
};

TEST_P(Loops, CopiesMoveExactlyTheirBytes) {
  for (size_t index = 0; index < kMoverShapes; ++index) {
    auto shape = static_cast<MoverShape>(index);
    for (int round = 0; round < 8; ++round)
      ASSERT_TRUE(sweep({.mover = library->copyMovers().copy[index]}, shape))
          << copyMoverName(shape);
  }
}

TEST_P(Loops, ReductionsMatchTheReference) {
  // Many reductions share their code, and with it their loops.
  std::set<std::pair<Mover, MoverShape>> swept;
  for (auto [type, op] : portableReductions())
    for (size_t index = 0; index < kMoverShapes; ++index) {
      auto shape = static_cast<MoverShape>(index);
      Mover mover = finisher(type, op, shape);
      if (swept.emplace(mover, shape).second)
        EXPECT_TRUE(sweep({mover, type, op}, shape))
            << moverName(type, op, shape) << " on " << traitsOf(type).name;
    }
}

INSTANTIATE_TEST_SUITE_P(Movers, Loops, testing::ValuesIn(kHostTargets),
                         EachLevel::nameOf);

} // namespace
} // namespace ccc::test
