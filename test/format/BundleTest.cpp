#include "format/Bundle.h"
#include "format/Limits.h"

#include "format/Opcodes.h"
#include "format/planner/Planner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <functional>
#include <random>

namespace ccc {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

Bundle sampleBundle() {
  auto instruction = [](Opcode opcode, uint16_t reg, uint32_t immediate) {
    return Instruction{.opcode = static_cast<uint16_t>(opcode),
                       .a = reg,
                       .immediate = immediate,
                       .site = 1};
  };
  Program program{.name = "ring",
                  .collective = Collective::ReduceScatter,
                  .worksInPlace = false,
                  .usesNodes = true,
                  .parameters = {{"radix", INT64_MIN}},
                  .requirement = Condition{1, "size > 1"},
                  .preference = Condition{0, "bytes < 4096"},
                  .code = {instruction(Opcode::Constant, 299, 1),
                           instruction(Opcode::Return, 299, 0)},
                  .registers = 300,
                  .constants = {-1, INT64_MAX},
                  .sites = {{0, 1, 2}, {0, 70000, 9, {{1, 299}}}},
                  .names = {"caf\xe9.mlir", "k"},
                  .laneNames = {"up", "down"}};
  Shape unusual{.ranks = 3,
                .root = 2,
                .tuning = {Protocol::LL, 4, 2},
                .parameters = {-7},
                .nodeOf = {0, 1, 1},
                .order = {2, 0, 1},
                .withinNode = setOf(Protocol::LL),
                .betweenNodes = setOf(Protocol::Simple)};
  Program plain = program;
  plain.name = "tr\xc3\xa9\xc3\xa9";
  plain.requirement = plain.preference = std::nullopt;
  return {.producer = "ccc 0.1.0",
          .schedules = {{program, {{{.ranks = 1024}, 2}, {unusual, 5}}},
                        {plain, {}}},
          .codeObjects = {{"x86-64-v2", "\177ELF\0\xff"s}, {"sm_90", ""}},
          .sources = {{"caf\xe9.mlir", "// \xff\0\n"s}, {"a\"b\n", "x", true}},
          .options = {"--ranks", "", "\xc3"}};
}

void expectSame(const Bundle &actual, const Bundle &expected) {
  EXPECT_EQ(actual.producer, expected.producer);
  EXPECT_TRUE(actual.schedules == expected.schedules);
  EXPECT_TRUE(actual.codeObjects == expected.codeObjects);
  EXPECT_TRUE(actual.sources == expected.sources);
  EXPECT_EQ(actual.options, expected.options);
}

std::string errorOf(std::string_view bytes) {
  auto bundle = decodeBundle(bytes);
  return bundle ? "accepted" : bundle.error();
}

// These edit files by the layout in docs/bundles.md, not through the encoder.

constexpr size_t kVersionAt = 8, kSectionsAt = 12, kFeaturesAt = 16,
                 kSizeAt = 24, kChecksumAt = 32, kHeaderBytes = 40;

template <typename T>
std::string with(std::string bytes, size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof(T));
  return bytes;
}

std::string reseal(std::string bytes) {
  bytes = with<uint64_t>(bytes, kSizeAt, bytes.size());
  return with<uint64_t>(
      bytes, kChecksumAt,
      XXH3_64bits_withSeed(&bytes[kHeaderBytes], bytes.size() - kHeaderBytes,
                           XXH3_64bits(bytes.data(), kChecksumAt)));
}

std::string section(const std::string &tag, const std::string &content) {
  return with<uint64_t>(tag + "12345678", 4, content.size()) + content;
}

/// The sample, with the content of its first `tag` section changed.
std::string edited(const std::string &tag,
                   const std::function<void(std::string &)> &edit) {
  std::string bytes = encodeBundle(sampleBundle());
  size_t start = bytes.find(tag);
  uint64_t size = 0;
  std::memcpy(&size, &bytes[start + 4], sizeof(size));
  std::string content = bytes.substr(start + 12, size);
  edit(content);
  return reseal(bytes.replace(start, 12 + size, section(tag, content)));
}

std::string replaced(const std::string &tag, const std::string &from,
                     const std::string &to) {
  return edited(tag, [&](std::string &content) {
    content.replace(content.find(from), from.size(), to);
  });
}

TEST(Bundle, RoundTrips) {
  for (const Bundle &bundle : {sampleBundle(), Bundle()}) {
    std::string bytes = encodeBundle(bundle);
    auto decoded = decodeBundle(bytes);
    ASSERT_TRUE(decoded) << decoded.error();
    expectSame(*decoded, bundle);
    EXPECT_EQ(decoded->formatVersion, 1U);
    EXPECT_EQ(with(bytes, kChecksumAt, decoded->checksum), bytes);
    EXPECT_EQ(encodeBundle(*decoded), bytes);
  }
}

/// Never regenerate this file: it stands for the bundles that users have.
TEST(Bundle, StillReadsVersion1) {
  auto bundle = readBundle(CCC_VERSION_1_BUNDLE);
  ASSERT_TRUE(bundle) << bundle.error();
  expectSame(*bundle, sampleBundle());
}

TEST(Bundle, FindsProofsByTheWholeShape) {
  Schedule schedule = sampleBundle().schedules[0];
  EXPECT_EQ(schedule.findProof({.ranks = 1024})->depth, 2U);
  EXPECT_EQ(schedule.findProof(schedule.proofs[1].shape)->depth, 5U);
  EXPECT_EQ(schedule.findProof({.ranks = 1024, .root = 1}), std::nullopt);
}

/// The sample, with the optional parts on one of its two schedules.
Bundle networkBundle() {
  Bundle bundle = sampleBundle();
  Schedule &schedule = bundle.schedules[0];
  schedule.proofs[0].window = 1000;
  schedule.proofs[1].window = 3;
  Program proxy = bundle.schedules[1].program;
  proxy.name = "ring.proxy";
  proxy.worksInPlace = true;
  proxy.usesNodes = false;
  schedule.proxy = proxy;
  return bundle;
}

TEST(Bundle, KeepsWindowsAndProxyPrograms) {
  expectSame(decodeBundle(encodeBundle(networkBundle())).value(),
             networkBundle());
}

TEST(Bundle, ChecksWindowsAndProxyPrograms) {
  std::string bytes = encodeBundle(networkBundle());
  for (auto [tag, error] :
       {std::pair{"WIND", "expected 2 WIND sections, found 1"},
        {"PROX", "expected 2 PROX sections, found 1"}})
    EXPECT_THAT(errorOf(reseal(with(bytes, bytes.find(tag), '?'))),
                HasSubstr(error));
  // The last window's byte now says that another follows.
  EXPECT_THAT(errorOf(reseal(with(bytes, bytes.find("WIND") + 14, '\x83'))),
              HasSubstr("its window section is malformed"));

  Bundle bundle = networkBundle();
  Program damaged = bundle.schedules[0].program;
  damaged.code[0].a = 300;
  bundle.schedules[0].proxy = damaged;
  EXPECT_THAT(errorOf(encodeBundle(bundle)),
              HasSubstr("'ring': its proxy program: instruction 0 has a"));
}

TEST(Bundle, KeepsProofsOfEveryProtocol) {
  Bundle bundle = sampleBundle();
  std::vector<ProvenShape> &proofs = bundle.schedules[0].proofs;
  for (Protocol protocol : {Protocol::Direct, Protocol::LL128})
    for (ProtocolSet offered = 0; offered < 1U << kProtocolNames.size();
         ++offered)
      proofs.push_back({{.tuning = {protocol, 1, limits::kChannels},
                         .withinNode = offered,
                         .betweenNodes = offered / 2}});
  EXPECT_TRUE(decodeBundle(encodeBundle(bundle)).value().schedules[0].proofs ==
              proofs);
}

TEST(Bundle, RefusesOtherFiles) {
  EXPECT_THAT(errorOf(""), HasSubstr("it is empty"));
  EXPECT_THAT(errorOf("sched.algorithm"), HasSubstr("not a ccc bundle"));
  EXPECT_EQ(readBundle(__FILE__).error().rfind(__FILE__ ": ", 0), 0U);
}

TEST(Bundle, RefusesEveryTruncationAndFlippedBit) {
  std::string bytes = encodeBundle(sampleBundle());
  for (size_t size = 1; size < bytes.size(); ++size)
    ASSERT_THAT(errorOf(bytes.substr(0, size)), HasSubstr("truncated")) << size;
  EXPECT_THAT(errorOf(bytes + "x"), HasSubstr("its header says"));
  for (size_t bit = 0; bit < bytes.size() * 8; ++bit)
    ASSERT_FALSE(decodeBundle(
        with<uint8_t>(bytes, bit / 8, bytes[bit / 8] ^ (1 << bit % 8))))
        << bit;
}

TEST(Bundle, RefusesWhatIsNewer) {
  std::string bytes = encodeBundle(sampleBundle());
  EXPECT_THAT(errorOf(with<uint32_t>(bytes, kVersionAt, 2)),
              HasSubstr("format version 2, newer than the version 1"));
  EXPECT_THAT(errorOf(reseal(with<uint64_t>(bytes, kFeaturesAt, 1ULL << 40))),
              HasSubstr("requires feature 40"));
  EXPECT_THAT(errorOf(replaced("MANI", "reduce_scatter", "scan")),
              HasSubstr("'scan', a collective that this version of ccc lacks"));
}

TEST(Bundle, SkipsUnknownSectionsAndKeys) {
  std::string bytes = replaced("MANI", "\"name\"", R"("new":{"a":[1]},"name")");
  bytes.insert(kHeaderBytes, section("NEW!", "anything"));
  ++bytes[kSectionsAt];
  auto bundle = decodeBundle(reseal(bytes));
  ASSERT_TRUE(bundle) << bundle.error();
  expectSame(*bundle, sampleBundle());
}

TEST(Bundle, DropsProofsOfShapesThatItCannotExpress) {
  auto proofsIn = [](const std::string &bytes) {
    return decodeBundle(bytes).value().schedules[0].proofs;
  };
  EXPECT_TRUE(proofsIn(replaced("PROF", "\2ll", "\5ll256")).empty());
  std::string longerRecord = edited("PROF", [](std::string &content) {
    size_t first = content.find("\2ll") + 4;
    content.insert(first + 1 + content[first], "new");
    content[first] += 3;
  });
  EXPECT_TRUE(proofsIn(longerRecord) ==
              std::vector{sampleBundle().schedules[0].proofs[1]});
}

TEST(Bundle, NamesTheBadPartOfAManifest) {
  auto expectError = [](const char *from, const char *to, const char *error) {
    EXPECT_THAT(errorOf(replaced("MANI", from, to)), HasSubstr(error));
  };
  expectError("{", "", "not a JSON object");
  expectError("\"producer\"", "\"x\"",
              "\"producer\" is missing or not a string");
  expectError("\"entry\":1", "\"entry\":-1",
              "\"entry\" is missing or not an integer");
  expectError("\"entry\":1", "\"entry\":4294967297", "\"entry\" is missing");
  expectError("\"usesNodes\":true", "\"usesNodes\":1", "not a boolean");
  expectError("\"hex\":\"c3\"", "\"hex\":\"cx\"", "\"options\" is missing");
  expectError(R"(,{"target":"sm_90"})", "", "expected 1 CODE section, found 2");
}

TEST(Bundle, SurvivesDeepAndHugeManifests) {
  std::string deep = std::string(200000, '[') + std::string(200000, ']');
  EXPECT_THAT(errorOf(replaced("MANI", "\"ccc 0.1.0\"", deep)),
              HasSubstr("\"producer\""));
  EXPECT_EQ(errorOf(replaced("MANI", "{", "{\"new\":" + deep + ",")),
            "accepted");
  EXPECT_THAT(errorOf(replaced("MANI", "{",
                               "{" + std::string(kManifestBytesLimit, ' '))),
              HasSubstr("the limit is 1048576"));
}

TEST(Bundle, DoesNotAllocateByLengthsThatItLacksTheBytesFor) {
  for (const char *tag : {"PLAN", "PROF"})
    EXPECT_THAT(errorOf(edited(tag,
                               [](std::string &content) {
                                 content = "\0\xff\xff\xff\xff\x0f"s;
                               })),
                HasSubstr("section is malformed"));
  std::string bytes = encodeBundle(sampleBundle());
  EXPECT_THAT(errorOf(reseal(with(bytes, kSectionsAt, UINT32_MAX))),
              HasSubstr("runs past the end"));
  EXPECT_THAT(errorOf(reseal(with(bytes, kHeaderBytes + 4, UINT64_MAX))),
              HasSubstr("section 0 runs past the end"));
}

TEST(Bundle, VerifiesPrograms) {
  Bundle bundle = sampleBundle();
  bundle.schedules[0].program.code[0].a = 300;
  EXPECT_THAT(errorOf(encodeBundle(bundle)),
              HasSubstr("schedule 'ring': instruction 0 has a register"));
}

TEST(Bundle, RefusesImpossibleProofs) {
  const std::vector<std::pair<ProvenShape, std::string>> cases = {
      {{{}, 0}, "depth"},
      {{{}, UINT32_MAX}, "depth"},
      {{{.ranks = 2, .nodeOf = {0, 1}}, 1, limits::kWindow + 1}, "window"},
      {{{.ranks = 0}}, "rank count"},
      {{{.ranks = 2, .root = 2}}, "root"},
      {{{.tuning = {.slices = 0}}}, "slice count"},
      {{{.tuning = {.channels = 1000}}}, "channel count"},
      {{{.parameters = {1, 2}}}, "parameter count"},
      {{{.nodeOf = {0, 0}}}, "node layout"},
      {{{.ranks = 2, .order = {1, 1}}}, "team order"}};
  for (const auto &[proof, field] : cases) {
    Bundle bundle = sampleBundle();
    bundle.schedules[0].proofs.push_back(proof);
    EXPECT_THAT(errorOf(encodeBundle(bundle)),
                HasSubstr("proof 2 has an impossible " + field));
  }
}

TEST(Bundle, ReadsNoKernelsForTheHost) {
  Bundle bundle = sampleBundle();
  bundle.codeObjects = {{"sm_90", "cubin"}, {"x86-64-v3", "movers"}};
  std::string bytes = encodeBundle(bundle);
  bytes[bytes.find("cubin")] = '?';
  bundle.codeObjects.erase(bundle.codeObjects.begin());
  expectSame(decodeForHost(bytes).value(), bundle);
  Schedule lazy = decodeForCalls(bytes).value().schedules[0];
  EXPECT_TRUE(lazy.proofs.empty());
  EXPECT_EQ(lazy.readProofs(), bundle.schedules[0].proofs);
}

TEST(Bundle, KeepsTheStraightKernelsThatItCanLaunch) {
  Bundle bundle = sampleBundle();
  bundle.schedules[0].straightKernels = {{2, 1, "ccc_a_1"}, {8, 7, "ccc_b_1"}};
  Bundle newer = bundle;
  newer.schedules[0].straightKernels.push_back({8, 7, "ccc_b_2"});
  expectSame(decodeBundle(encodeBundle(newer)).value(), bundle);
}

TEST(Bundle, RefusesImpossibleStraightKernels) {
  const std::vector<std::vector<StraightKernel>> cases = {
      {{1, 1, "a_1"}},    {{UINT32_MAX, 1, "a_1"}},
      {{2, 0, "a_1"}},    {{2, UINT32_MAX, "a_1"}},
      {{2, 1, "a\0_1"s}}, {{2, 1, "a_1"}, {2, 1, "b_1"}}};
  for (const auto &kernels : cases) {
    Bundle bundle = sampleBundle();
    bundle.schedules[0].straightKernels = kernels;
    EXPECT_THAT(errorOf(encodeBundle(bundle)),
                HasSubstr("schedule 'ring': its straight-line kernel for"));
  }
}

TEST(Bundle, DamageUnderAValidChecksumIsRefusedOrHarmless) {
  const std::string original = encodeBundle(networkBundle());
  std::mt19937 random(1);
  size_t accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = original;
    for (uint32_t edits = 1 + random() % 3; edits > 0; --edits)
      bytes[kSectionsAt + random() % (bytes.size() - kSectionsAt)] =
          static_cast<char>(random() >> (random() % 32));
    auto bundle = decodeBundle(reseal(bytes));
    if (!bundle)
      continue;
    ++accepted;
    for (const Schedule &schedule : bundle->schedules)
      ASSERT_TRUE(verify(schedule.program));
    expectSame(decodeBundle(encodeBundle(*bundle)).value(), *bundle);
  }
  EXPECT_GT(accepted, 100U);
}

} // namespace
} // namespace ccc
