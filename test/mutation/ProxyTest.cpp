// The compiler makes no wrong proxy programs, so these give the prover one
// schedule's rows with the proxy program of a slightly different one.

#include "compiler/driver/Frontend.h"
#include "format/planner/Planner.h"
#include "format/prover/Prover.h"

#include <gmock/gmock.h>

namespace ccc::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view kSwap = R"(
  sched.algorithm @swap(%in, %out) allgather chunks(2) {
    step { store %in[*], %out[2 * rank to 2 * rank + 2] }
    for %k = 1 to size {
      step {
        for %part = 0 to 2 { send %in[%part] to (rank + %k) }
        for %part = 0 to 2 {
          %got = recv from (rank - %k)
          store %got, %out[2 * (rank - %k) + %part]
        }
      }
    }
    step {
      when bytes(%in[0]) <= 64 {
        signal to (rank + 1)
        wait from (rank - 1)
      }
    }
  })";

/// kSwap, with the first `from` changed.
Schedule swapWith(std::string_view from = "", std::string_view to = "",
                  const Optimisations &optimisations = {}) {
  SourceFile file{"swap.mlir", std::string(kSwap)};
  file.text.replace(file.text.find(from), from.size(), to);
  Sources sources({});
  return ParsedFile::parse(file, sources)
      .value()
      .lower(optimisations)
      .value()
      .schedules.front();
}

Shape twoNodes() {
  return {.ranks = 3, .tuning = kBandwidthTuning, .nodeOf = {0, 1, 0}};
}

std::string refutationOf(const Schedule &other) {
  auto proof = prove(swapWith().program, other.proxy, twoNodes());
  if (proof)
    return "proven";
  EXPECT_EQ(proof.error().check, Check::Proxy);
  return proof.error().diagnostic.str();
}

TEST(ProxyProgram, HasOnlyTheNetworkEnds) {
  Schedule schedule = swapWith();
  EXPECT_EQ(refutationOf(schedule), "proven");
  Shape shape = twoNodes();
  shape.tuning = {};
  EXPECT_EQ(
      makeProxyPlan(schedule.proxy.value_or(Program()), shape, 0, 0)
          .value()
          .str(),
      "to rank 1 (port 0, simple): %in[0], %in[1], a signal when %in[0] <= 64\n"
      "from rank 1 (port 0, simple): %out[2], %out[3]\n");
}

TEST(ProxyProgram, IsRefutedIfItDropsAMessage) {
  EXPECT_THAT(refutationOf(swapWith("signal to (rank + 1)", "")),
              AllOf(HasSubstr("rank 0's proxy program and its rows disagree on "
                              "message 4 to rank 1"),
                    HasSubstr("expected a signal when %in[0] <= 64; found no "
                              "more")));
}

TEST(ProxyProgram, IsRefutedIfItAddsAMessage) {
  EXPECT_THAT(
      refutationOf(swapWith("wait from", "wait from (rank + 1) wait from")),
      AllOf(HasSubstr("message 4 from rank 1"),
            HasSubstr("expected no more; found a signal")));
}

TEST(ProxyProgram, IsRefutedIfItAddsALink) {
  EXPECT_THAT(refutationOf(swapWith("wait from",
                                    "signal to (rank + 1) port @x wait from")),
              HasSubstr("the rows have 0 messages on this link"));
}

TEST(ProxyProgram, IsRefutedIfItReordersMessages) {
  EXPECT_THAT(refutationOf(swapWith("2 { send", "2 reversed { send")),
              HasSubstr("expected %in[0]; found %in[1]"));
}

TEST(ProxyProgram, IsRefutedIfAGuardDiffers) {
  EXPECT_THAT(refutationOf(swapWith("64", "65")),
              HasSubstr("found a signal when %in[0] <= 65"));
}

TEST(ProxyProgram, IsRefutedIfASliceDiffers) {
  EXPECT_THAT(
      refutationOf(swapWith("0 to 2 { send %in[%part]",
                            "0 to 4 { send %in[%part]", {.pipeline = false})),
      HasSubstr("expected %in[0] in slice 1; found %in[0]\n"));
}

TEST(ProxyProgram, IsRefutedIfItFails) {
  EXPECT_THAT(refutationOf(swapWith("(rank + %k)", "(rank + %k / 0)")),
              HasSubstr("divides by zero"));
}

} // namespace
} // namespace ccc::test
