// The bundle loader, and what `ccc inspect` makes of its result.
//
// An input is a file, or sections with a separator between them, so that one
// can change its length. Either way it gets the right size and checksum.

#include "format/Bundle.h"
#include "format/bundle/Bytes.h"
#include "format/planner/Planner.h"
#include "runtime/catalog/BuiltinBundle.h"
#include "test/fuzz/Target.h"
#include "tools/ccc/BundleReport.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ccc::fuzz {
namespace {

constexpr size_t kSectionCountAt = 12, kSizeAt = 24, kChecksumAt = 32,
                 kHeaderBytes = 40, kTagBytes = 4;
constexpr std::string_view kSeparator = "\n=section=\n";

template <typename T>
void overwrite(std::string &file, size_t offset, T value) {
  std::memcpy(&file[offset], &value, sizeof value);
}

std::string seal(std::string file) {
  if (file.size() < kHeaderBytes)
    return file;
  overwrite<uint64_t>(file, kSizeAt, file.size());
  overwrite<uint64_t>(
      file, kChecksumAt,
      XXH3_64bits_withSeed(&file[kHeaderBytes], file.size() - kHeaderBytes,
                           XXH3_64bits(file.data(), kChecksumAt)));
  return file;
}

std::string takeApart(std::string_view file) {
  std::string sections;
  for (bundle::ByteReader in(file.substr(kHeaderBytes)); !in.atEnd();) {
    sections.append(kSeparator).append(in.raw(kTagBytes));
    sections.append(in.raw(in.fixed<uint64_t>()));
  }
  return sections;
}

std::string putTogether(std::string_view sections) {
  static const std::string kHeader = encodeBundle({}).substr(0, kHeaderBytes);
  bundle::ByteWriter out;
  out.raw(kHeader);
  uint32_t count = 0;
  while (!sections.empty()) {
    sections.remove_prefix(kSeparator.size());
    std::string_view section = sections.substr(0, sections.find(kSeparator));
    sections.remove_prefix(section.size());
    if (section.size() < kTagBytes)
      continue;
    out.raw(section.substr(0, kTagBytes));
    out.fixed<uint64_t>(section.size() - kTagBytes);
    out.raw(section.substr(kTagBytes));
    ++count;
  }
  std::string file = out.take();
  overwrite(file, kSectionCountAt, count);
  return file;
}

} // namespace

std::vector<std::string> makeSeeds() {
  std::vector<std::string> files = {contentsOf("test/format/version1.cccb")};
  Bundle builtin = decodeForHost(builtinBundleBytes()).value();
  for (Schedule &schedule : builtin.schedules) {
    // BytecodeFuzzer.cpp has the long programs.
    if (schedule.program.code.size() > 150 && schedule.straightKernels.empty())
      continue;
    schedule.proofs = {schedule.proofs.front(), schedule.proofs.back()};
    files.push_back(encodeBundle({.producer = builtin.producer,
                                  .schedules = {schedule},
                                  .codeObjects = {{"sm_90", "\177ELF"}},
                                  .sources = {{"\377.mlir", "// text"}},
                                  .options = {"--ranks", "2"}}));
  }
  files.push_back(encodeBundle(
      {.operators = {{.name = "pair",
                      .fields = {kFieldTypes.front(), kFieldTypes.back()}}}}));
  std::vector<std::string> seeds = files;
  for (const std::string &file : files)
    seeds.push_back(takeApart(file));
  return seeds;
}

bool feed(std::string_view input) {
  std::string file = seal(input.starts_with(kSeparator) ? putTogether(input)
                                                        : std::string(input));
  auto bundle = decodeBundle(file);
  if (!bundle) {
    require(!bundle.error().empty(), "a refusal to give its cause");
    return false;
  }
  for (const Schedule &schedule : bundle->schedules)
    require(verify(schedule.program) &&
                (!schedule.proxy || verify(*schedule.proxy)),
            "every program to be verified");
  require(!reportAsText(*bundle).empty() && !reportAsJson(*bundle).empty(),
          "reports");
  auto again = decodeBundle(encodeBundle(*bundle));
  require(again && again->schedules == bundle->schedules &&
              again->codeObjects == bundle->codeObjects &&
              again->sources == bundle->sources &&
              again->options == bundle->options,
          "what was read to read alike once it is written");
  return true;
}

} // namespace ccc::fuzz
