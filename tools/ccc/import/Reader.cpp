// Reads the XML as a stream, since a file can have a million elements, and
// checks each element against those around it.

#include "tools/ccc/import/Algo.h"
#include "tools/ccc/import/Tag.h"

#include <expat.h>

#include <algorithm>
#include <memory>

namespace ccc::msccl {
namespace {

constexpr std::array<StepType, 9> kStepTypes = {{
    {.name = "s", .readsSource = true, .sends = true},
    {.name = "r", .receives = true, .writes = true},
    {.name = "rcs", .receives = true, .writes = true, .sends = true},
    {.name = "rrc", .receives = true, .readsSource = true, .writes = true},
    {.name = "rrs", .receives = true, .readsSource = true, .sends = true},
    {.name = "rrcs",
     .receives = true,
     .readsSource = true,
     .writes = true,
     .sends = true},
    {.name = "cpy", .readsSource = true, .writes = true},
    {.name = "re",
     .readsSource = true,
     .readsDestination = true,
     .writes = true},
    {.name = "nop"},
}};

struct BufferNames {
  std::string_view letter, word, attribute;
};
/// By Buffer.
constexpr std::array<BufferNames, 3> kBufferNames = {
    {{"i", "input", "i_chunks"},
     {"o", "output", "o_chunks"},
     {"s", "scratch", "s_chunks"}}};

class AlgoReader {
public:
  AlgoReader(std::string_view file, const ReadOptions &options)
      : options(options) {
    algo.file = file;
  }

  tl::expected<Algo, std::string> read(std::string_view xml) {
    if (!parser)
      return tl::unexpected(algo.file + ": out of memory");
    // An editor may have left blank lines before the declaration.
    if (std::string_view mark = "\xEF\xBB\xBF"; xml.starts_with(mark))
      xml.remove_prefix(mark.size());
    if (size_t start = xml.find_first_not_of(" \t\r\n");
        start != xml.npos && xml.substr(start).starts_with("<?xml")) {
      skippedLines = std::ranges::count(xml.substr(0, start), '\n');
      xml.remove_prefix(start);
    }
    XML_SetUserData(parser.get(), this);
    XML_SetElementHandler(parser.get(), onStart, onEnd);
    XML_SetStartDoctypeDeclHandler(parser.get(), onDocumentType);
    if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()),
                  XML_TRUE) != XML_STATUS_OK)
      return tl::unexpected(problem.empty() ? describeMalformed(xml) : problem);
    return connectSteps(algo).map([&] { return std::move(algo); });
  }

private:
  struct ElementKind {
    std::string_view name, parent;
    void (AlgoReader::*read)(Tag &);
  };
  struct OpenElement {
    std::string_view name;
    Position position;
  };

  Position here() const {
    return {
        static_cast<uint32_t>(XML_GetCurrentLineNumber(parser.get()) +
                              skippedLines),
        static_cast<uint32_t>(XML_GetCurrentColumnNumber(parser.get()) + 1)};
  }

  std::string describeMalformed(std::string_view xml) const {
    XML_Error code = XML_GetErrorCode(parser.get());
    bool isTruncated = code == XML_ERROR_NO_ELEMENTS ||
                       code == XML_ERROR_UNCLOSED_TOKEN ||
                       code == XML_ERROR_PARTIAL_CHAR;
    auto [line, column] = here();
    std::string text = concat(algo.file, ':', line, ':', column, ": ");
    if (code == XML_ERROR_NO_ELEMENTS && open.empty())
      return text + "the file has no <algo> element";
    text += isTruncated ? "the file is truncated"
                        : concat("malformed XML: ", XML_ErrorString(code));

    // Expat names no element until its tag is complete.
    auto at = static_cast<size_t>(XML_GetCurrentByteIndex(parser.get()));
    if (size_t start = xml.find_last_of("<>", at);
        start != xml.npos && xml[start] == '<') {
      std::string_view rest = xml.substr(start + 1);
      text += concat(", in the tag <",
                     printable(rest.substr(0, rest.find_first_of(" \t\r\n>"))),
                     '>');
    }
    if (!open.empty())
      text += concat(
          "; the <", open.back().name, "> of line ", open.back().position.line,
          isTruncated || code == XML_ERROR_TAG_MISMATCH ? " is not closed"
                                                        : " holds it");
    return text;
  }

  void stop(Position at, std::string_view tag, std::string_view why) {
    problem = algo.describe(at, tag, why);
    XML_StopParser(parser.get(), XML_FALSE);
  }

  void readCollective(Tag &tag) {
    std::optional<Collective> collective = options.collective;
    if (!collective && tag.find("coll"))
      collective = parseMscclCollective(tag.text("coll"));
    if (!collective)
      return tag.refuse(
          tag.find("coll") ? "has " + tag.quote("coll") : "has no coll",
          "; if it computes allreduce, allgather, reduce_scatter, alltoall, "
          "broadcast, reduce, gather or scatter, say which with --collective");
    algo.collective = *collective;
    bool isRooted = traitsOf(*collective).rooted();
    if (options.root && !isRooted)
      tag.refuse("is for ", traitsOf(*collective).name,
                 ", which takes no --root");
    if (isRooted)
      algo.root = options.root ? *options.root
                               : tag.number("root", 0, algo.ranks() - 1, 0);
    if (algo.root >= algo.ranks())
      tag.refuse("has ", tag.quote("ngpus"), ", so --root cannot be ",
                 algo.root);
  }

  void readRoot(Tag &tag) {
    algo.name = printable(tag.find("name").value_or(""));
    algo.protocol = printable(tag.find("proto").value_or(""));
    algo.gpus.resize(tag.number("ngpus", 1, kMostGpus));
    readCollective(tag);

    int64_t chunks = tag.number("nchunksperloop", 1, kMostBufferChunks);
    uint32_t blocks = traitsOf(algo.collective).mostBlocks(algo.ranks());
    if (chunks % blocks != 0)
      tag.refuse("has ", tag.quote("nchunksperloop"), ", which ", blocks,
                 " GPUs cannot share evenly");
    if (chunks * algo.ranks() > kMostChunks)
      tag.refuse("has ", chunks * algo.ranks(),
                 " chunks on all its GPUs; the limit is ", kMostChunks);
    algo.parts = chunks / blocks;

    algo.inPlace = tag.flag("inplace", false);
    algo.outOfPlace = tag.flag("outofplace", !algo.inPlace);
    if (!algo.inPlace && !algo.outOfPlace)
      tag.refuse("is neither inplace nor outofplace");
    algo.leastBytes = tag.number("minBytes", 0, INT64_MAX, 0);
    algo.mostBytes =
        std::max<int64_t>(0, tag.number("maxBytes", -1, INT64_MAX, 0));
    if (algo.mostBytes != 0 && algo.mostBytes < algo.leastBytes)
      tag.refuse("has ", tag.quote("minBytes"), ", which is more than ",
                 tag.quote("maxBytes"));
  }

  void readGpu(Tag &tag) {
    gpuId = tag.number("id", 0, algo.ranks() - 1);
    Gpu &gpu = algo.gpus[gpuId];
    if (gpu.position.line != 0)
      tag.refuse("has ", tag.quote("id"), ", as does the one of line ",
                 gpu.position.line);
    gpu = {{sizeOf(algo.blocks), 0}, {}, tag.position};
    for (Buffer buffer : {Buffer::Input, Buffer::Output, Buffer::Scratch}) {
      auto index = static_cast<size_t>(buffer);
      uint32_t &bound = bounds[index];
      bound =
          tag.number(kBufferNames[index].attribute, 0, kMostBufferChunks, 0);
      // Generators write 0 for a buffer that they do not name.
      if (buffer != Buffer::Scratch)
        bound = std::min(bound ? bound : kNone, algo.chunksOf(buffer));
    }
  }

  uint32_t readOffset(Tag &tag, std::string_view name, Buffer buffer,
                      uint32_t count) {
    int64_t offset = tag.number(name, INT64_MIN, INT64_MAX);
    uint32_t bound = bounds[static_cast<size_t>(buffer)];
    if (offset >= 0 && offset <= int64_t{bound} - count)
      return offset;
    std::string size =
        concat("the ", kBufferNames[static_cast<size_t>(buffer)].word,
               " of GPU ", gpuId, " has ", counted(bound, "chunk"));
    if (offset < 0 || offset >= bound)
      tag.refuse("has an offset out of bounds: ", tag.quote(name), ", but ",
                 size);
    else
      tag.refuse("has a count out of bounds: ", tag.quote("cnt"), " from ",
                 tag.quote(name), ", but ", size);
    return 0;
  }

  void readCopy(Tag &tag) {
    algo.gpus[gpuId].copies.push_back(
        {readOffset(tag, "i_off", Buffer::Input, 1),
         readOffset(tag, "o_off", Buffer::Output, 1)});
  }

  uint32_t readPeer(Tag &tag, std::string_view name) {
    uint32_t peer = tag.indexOrNone(name, algo.ranks() - 1);
    if (peer == gpuId)
      tag.refuse("has ", tag.quote(name), ", which is its own GPU");
    return peer;
  }

  void readBlock(Tag &tag) {
    ThreadBlock block{.gpu = gpuId,
                      .steps = {sizeOf(algo.steps), 0},
                      .position = tag.position};
    block.id = tag.number("id", 0, kMostBlocks - 1);
    block.sendPeer = readPeer(tag, "send");
    block.receivePeer = readPeer(tag, "recv");
    // MSCCLang has written -1 for a block without peers.
    bool isLocal = block.sendPeer == kNone && block.receivePeer == kNone;
    block.channel = std::max<int64_t>(
        0, tag.number("chan", isLocal ? -1 : 0, limits::kPorts - 1, 0));
    Range &siblings = algo.gpus[gpuId].blocks;
    for (const ThreadBlock &other : siblings.of(algo.blocks))
      if (other.id == block.id)
        tag.refuse("has ", tag.quote("id"), ", as does the one of line ",
                   other.position.line);
    algo.blocks.push_back(block);
    ++siblings.count;
  }

  Chunk readChunk(Tag &tag, std::string_view bufferName,
                  std::string_view offsetName, uint32_t count) {
    std::string_view letter = tag.text(bufferName);
    for (Buffer buffer : {Buffer::Input, Buffer::Output, Buffer::Scratch})
      if (equalsIgnoringCase(letter,
                             kBufferNames[static_cast<size_t>(buffer)].letter))
        return {buffer, readOffset(tag, offsetName, buffer, count)};
    tag.refuse("has ", tag.quote(bufferName), "; the buffers are i, o and s");
    return {};
  }

  void readTransfer(Tag &tag, const ThreadBlock &block, XmlStep &step) {
    const StepType &type = *step.type;
    for (auto [uses, peer, way] :
         {std::tuple(type.sends, block.sendPeer, "send"),
          std::tuple(type.receives, block.receivePeer, "recv")})
      if (uses && peer == kNone)
        tag.refuse("has ", tag.quote("type"), ", but its <tb> has no ", way,
                   " peer");
    if (type.reduces() && !traitsOf(algo.collective).reduces)
      tag.refuse("has ", tag.quote("type"), ", but ",
                 traitsOf(algo.collective).name, " does not reduce");
    int64_t count = tag.number("cnt", INT64_MIN, INT64_MAX);
    if (count < 1 || count > kMostBufferChunks)
      return tag.refuse("has a count out of bounds: ", tag.quote("cnt"),
                        "; the range is 1 to ", kMostBufferChunks);
    step.count = count;
    if (type.readsSource)
      step.source = readChunk(tag, "srcbuf", "srcoff", step.count);
    if (type.writes)
      step.destination = readChunk(tag, "dstbuf", "dstoff", step.count);
    movedChunks += step.count;
    if (movedChunks > kMostChunks)
      tag.refuse("is past the limit of ", kMostChunks,
                 " chunks that all steps may move");
  }

  void readStep(Tag &tag) {
    ThreadBlock &block = algo.blocks.back();
    if (algo.steps.size() == kMostSteps)
      tag.refuse("is past the limit of ", kMostSteps, " steps");
    if (tag.number("s", 0, INT64_MAX, block.steps.count) != block.steps.count)
      tag.refuse("has ", tag.quote("s"), ", but is step ", block.steps.count,
                 " of its <tb>");
    std::string_view name = tag.text("type");
    const auto *type = std::ranges::find_if(kStepTypes, [&](const auto &each) {
      return equalsIgnoringCase(each.name, name);
    });
    if (type == kStepTypes.end())
      return tag.refuse("has ", tag.quote("type"), "; the types are ",
                        commaSeparated(kStepTypes, &StepType::name));

    XmlStep step{.type = type,
                 .block = sizeOf(algo.blocks) - 1,
                 .position = tag.position};
    if (type->writes || type->sends)
      readTransfer(tag, block, step);
    step.dependencyBlock = tag.indexOrNone("depid", INT32_MAX);
    step.dependencyStep = tag.indexOrNone("deps", INT32_MAX);
    step.publishes = tag.flag("hasdep", false);
    algo.steps.push_back(step);
    ++block.steps.count;
  }

  void start(std::string_view name, const char **attributes) {
    static constexpr std::array<ElementKind, 5> kElements = {
        {{"algo", "", &AlgoReader::readRoot},
         {"gpu", "algo", &AlgoReader::readGpu},
         {"copy", "gpu", &AlgoReader::readCopy},
         {"tb", "gpu", &AlgoReader::readBlock},
         {"step", "tb", &AlgoReader::readStep}}};
    Tag tag(attributes, here());
    std::string_view parent = open.empty() ? "" : open.back().name;
    for (const ElementKind &kind : kElements) {
      if (kind.parent != parent || !equalsIgnoringCase(kind.name, name))
        continue;
      (this->*kind.read)(tag);
      open.push_back({kind.name, tag.position});
      if (!tag.fault.empty())
        stop(tag.position, kind.name, tag.fault);
      return;
    }
    stop(tag.position, printable(name),
         open.empty() ? "is the root, but that of an MSCCL file is <algo>"
                      : concat("cannot be inside <", parent,
                               ">; the nesting is algo, gpu, tb, step"));
  }

  void end() {
    for (uint32_t id = 0; open.size() == 1 && id < algo.ranks(); ++id)
      if (algo.gpus[id].position.line == 0)
        return stop(open.back().position, "algo",
                    concat("has ngpus=\"", algo.ranks(),
                           "\", but no <gpu> with id=\"", id, '"'));
    open.pop_back();
  }

  static void onStart(void *self, const char *name, const char **attributes) {
    static_cast<AlgoReader *>(self)->start(name, attributes);
  }

  static void onEnd(void *self, const char *) {
    // Expat ends an empty element even if its start stopped the parser.
    if (auto &reader = *static_cast<AlgoReader *>(self); reader.problem.empty())
      reader.end();
  }

  static void onDocumentType(void *self, const char *, const char *,
                             const char *, int) {
    auto &reader = *static_cast<AlgoReader *>(self);
    reader.stop(reader.here(), "!DOCTYPE", "is not allowed in an MSCCL file");
  }

  const ReadOptions &options;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser{
      XML_ParserCreate(nullptr), XML_ParserFree};
  Algo algo;
  std::vector<OpenElement> open;
  /// Of the GPU that is being read: its id, and the chunks of each Buffer.
  uint32_t gpuId = 0;
  std::array<uint32_t, 3> bounds{};
  uint32_t movedChunks = 0;
  uint64_t skippedLines = 0;
  std::string problem;
};

} // namespace

std::optional<Collective> parseMscclCollective(std::string_view name) {
  for (const CollectiveTraits &traits : kCollectives)
    if (!traits.uneven && traits.input != Blocks::None &&
        equalsIgnoringCase(traits.name, name))
      return traits.collective;
  if (equalsIgnoringCase(name, "reducescatter"))
    return Collective::ReduceScatter;
  return std::nullopt;
}

tl::expected<Algo, std::string> readAlgo(std::string_view xml,
                                         std::string_view file,
                                         const ReadOptions &options) {
  if (xml.size() > kMostXmlBytes)
    return tl::unexpected(
        concat(file, ": larger than ", kMostXmlBytes, " bytes"));
  return AlgoReader(file, options).read(xml);
}

} // namespace ccc::msccl
