// The container: a header, then tagged sections. format/bundle/ has what goes
// inside them.

#include "format/Bundle.h"

#include "format/Files.h"
#include "format/Movers.h"
#include "format/Text.h"
#include "format/bundle/Bytes.h"
#include "format/bundle/Sections.h"
#include "format/planner/Planner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>

namespace ccc {
namespace {

/// As in PNG, the odd bytes show up a transfer that treated the file as text.
constexpr std::array<char, 8> kMagic = {'\x89', 'C',  'C',  'C',
                                        'B',    '\r', '\n', '\x1a'};
/// The required-feature bits that this version understands.
constexpr uint64_t kKnownFeatures = 0;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kBundleFormatVersion;
  uint32_t sections = 0;
  uint64_t requiredFeatures = 0;
  uint64_t fileBytes = 0;
  uint64_t checksum = 0;
};
static_assert(sizeof(Header) == 40);

constexpr size_t kTagBytes = 4;

/// The sections with one tag. The nth belongs to the manifest's nth entry.
struct SectionList {
  std::string_view tag;
  /// A bundle may have none of these at all.
  bool isOptional = false;
  std::vector<std::string_view> contents;

  std::string_view operator[](size_t index) const {
    return contents.empty() ? std::string_view() : contents[index];
  }
};

constexpr std::string_view kManifestTag = "MANI";
constexpr std::string_view kBytecodeTag = "PLAN";
constexpr std::string_view kProofsTag = "PROF";
constexpr std::string_view kWindowsTag = "WIND";
constexpr std::string_view kProxyTag = "PROX";
constexpr std::string_view kCodeObjectTag = "CODE";
constexpr std::string_view kSourceTag = "TEXT";

struct Sections {
  SectionList manifests{kManifestTag};
  SectionList bytecodes{kBytecodeTag};
  SectionList proofs{kProofsTag};
  SectionList windows{kWindowsTag, /*isOptional=*/true};
  SectionList proxies{kProxyTag, /*isOptional=*/true};
  SectionList codeObjects{kCodeObjectTag};
  SectionList sources{kSourceTag};
};

enum class Reading : uint8_t { Whole, ForHost, ForCalls };

using Outcome = tl::expected<void, std::string>;

} // namespace

template <typename... Pieces>
static tl::unexpected<std::string> refuse(const Pieces &...pieces) {
  return tl::unexpected(concat(pieces...));
}

std::vector<ProvenShape> Schedule::readProofs() const {
  if (unreadProofs.empty())
    return proofs;
  // Without them, each shape is proven again.
  return bundle::decodeProofs(unreadProofs, unreadWindows, program)
      .value_or(std::vector<ProvenShape>());
}

std::optional<ProvenShape> Schedule::findProof(const Shape &shape) const {
  std::vector<ProvenShape> all = readProofs();
  auto found = std::ranges::find(all, shape, &ProvenShape::shape);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

/// Covers every byte of the file but the checksum's own.
static uint64_t checksumOf(const Header &header, std::string_view body) {
  uint64_t seed = XXH3_64bits(&header, offsetof(Header, checksum));
  return XXH3_64bits_withSeed(body.data(), body.size(), seed);
}

static bool hasWindows(const Schedule &schedule) {
  return std::ranges::any_of(schedule.proofs, [](const ProvenShape &proof) {
    return proof.window != 0;
  });
}

static bool hasProxy(const Schedule &schedule) {
  return schedule.proxy.has_value();
}

std::string encodeBundle(const Bundle &bundle) {
  Header header;
  bundle::ByteWriter sections;
  auto add = [&](std::string_view tag, std::string_view content) {
    sections.raw(tag);
    sections.fixed<uint64_t>(content.size());
    sections.raw(content);
    ++header.sections;
  };
  add(kManifestTag, bundle::encodeManifest(bundle));
  for (const Schedule &schedule : bundle.schedules) {
    add(kBytecodeTag, bundle::encodeBytecode(schedule.program));
    add(kProofsTag, bundle::encodeProofs(schedule.proofs));
  }
  if (std::ranges::any_of(bundle.schedules, hasWindows))
    for (const Schedule &schedule : bundle.schedules)
      add(kWindowsTag, bundle::encodeWindows(schedule.proofs));
  if (std::ranges::any_of(bundle.schedules, hasProxy))
    for (const Schedule &schedule : bundle.schedules)
      add(kProxyTag,
          schedule.proxy ? bundle::encodeBytecode(*schedule.proxy) : "");
  for (const CodeObject &object : bundle.codeObjects)
    add(kCodeObjectTag, object.image);
  for (const SourceFile &source : bundle.sources)
    add(kSourceTag, source.text);

  std::string body = sections.take();
  header.fileBytes = sizeof(Header) + body.size();
  header.checksum = checksumOf(header, body);
  bundle::ByteWriter file;
  file.fixed(header);
  file.raw(body);
  return file.take();
}

static tl::expected<Header, std::string> decodeHeader(std::string_view bytes,
                                                      Reading reading) {
  if (bytes.empty())
    return refuse("not a ccc bundle: it is empty");
  std::string_view magic(kMagic.data(), kMagic.size());
  if (!magic.starts_with(bytes.substr(0, magic.size())))
    return refuse("not a ccc bundle; `ccc compile` makes one from schedules");
  if (bytes.size() < sizeof(Header))
    return refuse("truncated bundle: it ends inside its header");

  // The version comes first, since another may lay out the rest differently.
  auto header = bundle::ByteReader(bytes).fixed<Header>();
  if (header.version == 0)
    return refuse("corrupt bundle: its format version is 0");
  if (header.version > kBundleFormatVersion)
    return refuse("the bundle has format version ", header.version,
                  ", newer than the version ", kBundleFormatVersion,
                  " that this ccc reads; upgrade ccc or compile it again");
  if (bytes.size() != header.fileBytes)
    return refuse(bytes.size() < header.fileBytes ? "truncated" : "corrupt",
                  " bundle: it has ", bytes.size(),
                  " bytes, and its header says ", header.fileBytes);
  if (bytes.size() > kBundleBytesLimit)
    return refuse("the bundle has ", bytes.size(), " bytes; the limit is ",
                  kBundleBytesLimit);
  if (reading == Reading::Whole &&
      checksumOf(header, bytes.substr(sizeof(Header))) != header.checksum)
    return refuse("corrupt bundle: its checksum does not match its contents");
  if (uint64_t unknown = header.requiredFeatures & ~kKnownFeatures)
    return refuse("the bundle requires feature ", std::countr_zero(unknown),
                  ", which is newer than this ccc; upgrade ccc or compile it "
                  "again");
  return header;
}

static tl::expected<Sections, std::string> splitSections(std::string_view body,
                                                         uint32_t count) {
  Sections sections;
  bundle::ByteReader in(body);
  for (uint32_t i = 0; i < count; ++i) {
    std::string_view tag = in.raw(kTagBytes);
    std::string_view content = in.raw(in.fixed<uint64_t>());
    if (in.failed())
      return refuse("corrupt bundle: section ", i, " runs past the end");
    for (SectionList *list :
         {&sections.manifests, &sections.bytecodes, &sections.proofs,
          &sections.windows, &sections.proxies, &sections.codeObjects,
          &sections.sources})
      if (list->tag == tag)
        list->contents.push_back(content);
  }
  if (!in.atEnd())
    return refuse("corrupt bundle: there are bytes after its last section");
  return sections;
}

static Outcome expectCount(const SectionList &list, size_t count) {
  if (list.contents.size() == count ||
      (list.isOptional && list.contents.empty()))
    return {};
  return refuse("corrupt bundle: expected ",
                counted(count, concat(list.tag, " section")), ", found ",
                list.contents.size());
}

static Outcome fillProgram(Program &program, std::string_view bytecode) {
  return bundle::decodeBytecode(bytecode, program).and_then([&] {
    return verify(program);
  });
}

static Outcome fillProxy(Schedule &schedule, std::string_view bytecode) {
  if (bytecode.empty())
    return {};
  const Program &program = schedule.program;
  Program &proxy = schedule.proxy.emplace();
  proxy.name = program.name + ".proxy";
  proxy.collective = program.collective;
  proxy.parameters = program.parameters;
  return fillProgram(proxy, bytecode).map_error([](const std::string &error) {
    return "its proxy program: " + error;
  });
}

static Outcome fillSchedule(Schedule &schedule, const Sections &sections,
                            size_t index, Reading reading) {
  return fillProgram(schedule.program, sections.bytecodes[index])
      .and_then([&] { return fillProxy(schedule, sections.proxies[index]); })
      .and_then([&]() -> tl::expected<std::vector<ProvenShape>, std::string> {
        if (reading == Reading::ForCalls) {
          schedule.unreadProofs = sections.proofs[index];
          schedule.unreadWindows = sections.windows[index];
          return {};
        }
        return bundle::decodeProofs(sections.proofs[index],
                                    sections.windows[index], schedule.program);
      })
      .map([&](std::vector<ProvenShape> &&decoded) {
        schedule.proofs = std::move(decoded);
      });
}

static void fillCodeObjects(std::vector<CodeObject> &objects,
                            const SectionList &images, Reading reading) {
  auto isUnwanted = [&](const CodeObject &object) {
    return reading != Reading::Whole &&
           std::ranges::count(kHostTargets, object.target) == 0;
  };
  for (size_t i = 0; i < objects.size(); ++i)
    if (!isUnwanted(objects[i]))
      objects[i].image = images.contents[i];
  std::erase_if(objects, isUnwanted);
}

/// Adds the contents of the sections to what the manifest gave.
static Outcome fillBundle(Bundle &bundle, const Sections &sections,
                          Reading reading) {
  for (const Outcome &matches :
       {expectCount(sections.bytecodes, bundle.schedules.size()),
        expectCount(sections.proofs, bundle.schedules.size()),
        expectCount(sections.windows, bundle.schedules.size()),
        expectCount(sections.proxies, bundle.schedules.size()),
        expectCount(sections.codeObjects, bundle.codeObjects.size()),
        expectCount(sections.sources, bundle.sources.size())})
    if (!matches)
      return matches;

  for (size_t i = 0; i < bundle.schedules.size(); ++i)
    if (Outcome filled =
            fillSchedule(bundle.schedules[i], sections, i, reading);
        !filled)
      return refuse("corrupt bundle: schedule '",
                    bundle.schedules[i].program.name, "': ", filled.error());
  fillCodeObjects(bundle.codeObjects, sections.codeObjects, reading);
  for (size_t i = 0; i < bundle.sources.size(); ++i)
    bundle.sources[i].text = sections.sources.contents[i];
  return {};
}

static tl::expected<Bundle, std::string> decode(std::string_view bytes,
                                                Reading reading) {
  auto header = decodeHeader(bytes, reading);
  if (!header)
    return refuse(header.error());
  auto sections = splitSections(bytes.substr(sizeof(Header)), header->sections);
  if (!sections)
    return refuse(sections.error());
  if (Outcome one = expectCount(sections->manifests, 1); !one)
    return refuse(one.error());
  std::string_view manifest = sections->manifests.contents.front();
  if (manifest.size() > kManifestBytesLimit)
    return refuse("the bundle's manifest has ", manifest.size(),
                  " bytes; the limit is ", kManifestBytesLimit);

  auto bundle = bundle::decodeManifest(manifest);
  if (!bundle)
    return bundle;
  if (Outcome filled = fillBundle(*bundle, *sections, reading); !filled)
    return refuse(filled.error());
  bundle->formatVersion = header->version;
  bundle->checksum = header->checksum;
  return bundle;
}

tl::expected<Bundle, std::string> decodeBundle(std::string_view bytes) {
  return decode(bytes, Reading::Whole);
}

tl::expected<Bundle, std::string> decodeForHost(std::string_view bytes) {
  return decode(bytes, Reading::ForHost);
}

tl::expected<Bundle, std::string> decodeForCalls(std::string_view bytes) {
  return decode(bytes, Reading::ForCalls);
}

tl::expected<Bundle, std::string> readBundle(const std::string &path) {
  auto bytes = readFile(path, kBundleBytesLimit);
  if (!bytes)
    return refuse(bytes.error());
  return decodeBundle(*bytes).map_error(
      [&](const std::string &error) { return concat(path, ": ", error); });
}

} // namespace ccc
