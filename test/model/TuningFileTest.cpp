#include "runtime/catalog/TuningFile.h"

#include "format/Files.h"

#include <gmock/gmock.h>

#include <random>

namespace ccc {
namespace {

std::vector<std::string> rulesIn(const std::string &text) {
  Result<TuningFile> file = TuningFile::parse(text, "t");
  if (!file)
    return {file.error().message};
  std::vector<std::string> lines;
  lines.reserve(file->rules.size());
  for (const Rule &rule : file->rules)
    lines.push_back(rule.str());
  return lines;
}

std::string firstVersion() {
  return readFile(CCC_TUNING_VERSION_1, kTuningBytesLimit).value();
}

TEST(TuningFile, OpensTheFirstVersionWhole) {
  TuningFile file = TuningFile::read(CCC_TUNING_VERSION_1).value();
  EXPECT_TRUE(file.lists("Intel(R) Xeon(R) Processor, 2 threads"));
  ASSERT_EQ(file.rules.size(), 3U);
  EXPECT_EQ(file.rules[0].str(), "pin allgather 1M- ring");
  EXPECT_EQ(file.rules[0].mostBytes, UINT64_MAX);
  const Rule &rule = file.rules[2];
  EXPECT_EQ(rule.str(), file.lines[rule.line - 1]);
  EXPECT_EQ(rule.scope,
            (Scope{Collective::AllReduce, 16, 2, true, TransportKind::Verbs}));
  EXPECT_EQ(std::pair(rule.leastBytes, rule.mostBytes),
            std::pair(uint64_t{257}, uint64_t{64} << 20));
  EXPECT_EQ(rule.knobs, (Knobs{Protocol::LL128, 2, 8, 64}));
  EXPECT_EQ(rule.schedule.parameters.at("radix"), 4);
}

TEST(TuningFile, ReadsAsEditorsSaveIt) {
  EXPECT_THAT(rulesIn("\uFEFF\r\n# mine\r\nCCC-Tuning\t1\r\n\r\n"
                      "  PIN AllReduce\u00A01kib-2MB  ring  Slices=2 # why\r\n"
                      "pin reduce 4K chain"),
              testing::ElementsAre("pin allreduce 1K-2M ring slices=2",
                                   "pin reduce 4K-4K chain"));
}

TEST(TuningFile, NamesTheLineAndTheCauseOfAnError) {
  for (auto [text, message] : {
           std::pair{"pn allreduce 0- ring", "first word must be one of pin"},
           {"pin allreduce ring", "expected a collective, a range"},
           {"pin sum 0- ring", "the collective must be one of allreduce"},
           {"pin allreduce 2M-1M ring", "must be a rising range"},
           {"pin allreduce 1Q- ring", "not '1Q-'"},
           {"pin allreduce 0- tree:radix=x", "'x' is not a 64-bit integer"},
           {"pin allreduce 0- ring slice=2", "an option must be one of"},
           {"pin allreduce 0- ring slices=9", "slices must be a whole number"},
           {"pin allreduce 0- ring ranks", "ranks must be a whole number"},
           {"pin allreduce 0- ring nodes=1 nodes=2", "nodes is given twice"},
       })
    EXPECT_THAT(rulesIn(concat("ccc-tuning 1\n\n", text)).at(0),
                testing::AllOf(testing::StartsWith("t:3: "),
                               testing::HasSubstr(message)));
  EXPECT_EQ(rulesIn("ccc-tuning 2").at(0),
            "t:1: it has version 2, and this ccc reads up to version 1");
  for (const char *text : {"", "{}", "pin allreduce 0- ring"})
    EXPECT_THAT(rulesIn(text).at(0),
                testing::HasSubstr("this is no tuning file"));
}

TEST(TuningFile, IsForTheMachinesThatItLists) {
  auto check = [](const std::string &lines) {
    return TuningFile::parse("ccc-tuning 1\n" + lines, "t")->checkMachine();
  };
  EXPECT_TRUE(check(""));
  EXPECT_TRUE(check("machine Z80\nmachine " + nameThisMachine()));
  EXPECT_THAT(
      check("machine Z80").error().message,
      testing::StartsWith("t:2: this file is for another machine, 'Z80'"));
}

TEST(TuningFile, IsRewrittenAroundWhatIsNotMeasuredAgain) {
  TuningFile file = TuningFile::parse(R"(ccc-tuning 1
machine old
measured allreduce 0-1K tree ranks=4
measured allreduce 1025-1M ring ranks=4
measured allreduce 0-1K tree ranks=8
pin allreduce 0-64 one_shot ranks=4 # mine
)",
                                      "t")
                        .value();
  Rule fresh = file.rules[1];
  fresh.schedule.name = "central";
  fresh.mostBytes = 2048;
  std::vector<std::string> machines{"new", "OLD", "new"};
  EXPECT_EQ(file.rewritten({&fresh, 1}, machines), R"(ccc-tuning 1
machine old
machine new
measured allreduce 0-2K central ranks=4
measured allreduce 1025-1M ring ranks=4
measured allreduce 0-1K tree ranks=8
pin allreduce 0-64 one_shot ranks=4 # mine
)");
}

TEST(TuningFile, ReadsBackWhateverItAcceptsOfDamagedFiles) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = firstVersion();
    text[random() % text.size()] = static_cast<char>(random());
    text.erase(random() % text.size(), random() % 3);
    if (!TuningFile::parse(text, "t"))
      continue;
    ++accepted;
    std::vector<std::string> rules = rulesIn(text);
    EXPECT_EQ(rulesIn("ccc-tuning 1\n" + joined(rules, "\n")), rules);
  }
  EXPECT_GT(accepted, 100);
}

} // namespace
} // namespace ccc
