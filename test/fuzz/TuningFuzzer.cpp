// The reader of tuning files, and the rewriting that `ccc tune` does.

#include "runtime/catalog/TuningFile.h"
#include "test/fuzz/Target.h"

namespace ccc::fuzz {

std::vector<std::string> makeSeeds() {
  std::string first = contentsOf("test/model/version1.tuning");
  std::string wide = "\xff\xfe";
  for (char letter : first)
    wide += {letter, '\0'};
  return {first, wide, TuningFile::blank("t").rewritten({}, {}),
          "\xef\xbb\xbf"
          "CCC-Tuning\t1\r\n\r\nPIN AllReduce\xc2\xa0"
          "1kib-2MB ring:a=1:b=-2 Slices=2 # why\r\n"};
}

bool feed(std::string_view input) {
  auto textOf = [](const TuningFile &file) {
    return joined(file.rules, "\n", &Rule::str);
  };
  Result<TuningFile> file = TuningFile::parse(std::string(input), "t");
  if (!file) {
    require(file.error().message.starts_with("t:"),
            "a refusal to name the file");
    return false;
  }
  auto again = TuningFile::parse("ccc-tuning 1\n" + textOf(*file), "t");
  require(again && textOf(*again) == textOf(*file),
          "rules to read alike once they are written");

  Rule measured{.isMeasured = true, .mostBytes = 4096, .schedule = {"ring"}};
  std::string machine = "a new one";
  again =
      TuningFile::parse(file->rewritten({&measured, 1}, {&machine, 1}), "t");
  require(again && again->lists(machine) &&
              textOf(*again).find(measured.str()) != std::string::npos,
          "a rewritten file to have what was added");
  return true;
}

} // namespace ccc::fuzz
