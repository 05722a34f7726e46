#include "tools/ccc/bench/Options.h"

#include "format/Movers.h"
#include "format/Text.h"
#include "runtime/base/Sizes.h"
#include "tools/ccc/bench/Report.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace ccc::bench {
namespace {

template <typename T>
using Checked = tl::expected<T, std::string>;

template <typename... Pieces>
tl::unexpected<std::string> reject(const Pieces &...pieces) {
  return tl::unexpected(concat(pieces...));
}

constexpr uint64_t kDefaultMinBytes = 8;
constexpr uint64_t kDefaultMaxBytes = 32 << 20;
constexpr uint64_t kDefaultEmulatedMaxBytes = 512 << 10;

constexpr auto kTypeAliases =
    std::to_array<std::pair<std::string_view, ElementType>>({
        {"int8", ElementType::I8},
        {"char", ElementType::I8},
        {"uint8", ElementType::U8},
        {"int16", ElementType::I16},
        {"uint16", ElementType::U16},
        {"int32", ElementType::I32},
        {"int", ElementType::I32},
        {"uint32", ElementType::U32},
        {"int64", ElementType::I64},
        {"uint64", ElementType::U64},
        {"half", ElementType::F16},
        {"float16", ElementType::F16},
        {"bfloat16", ElementType::BF16},
        {"float", ElementType::F32},
        {"float32", ElementType::F32},
        {"double", ElementType::F64},
        {"float64", ElementType::F64},
    });

/// In lower case, without blanks.
std::string normalize(std::string_view text) {
  std::string plain;
  for (unsigned char letter : text)
    if (!std::isspace(letter))
      plain += static_cast<char>(std::tolower(letter));
  return plain;
}

Checked<std::vector<ElementType>> checkTypes(const std::string &text) {
  std::string name = normalize(text);
  std::vector<ElementType> types;
  for (const ElementTraits &traits : kElementTypes)
    if (name == "all" || name == traits.name)
      types.push_back(traits.type);
  for (const auto &[alias, type] : kTypeAliases)
    if (name == alias)
      types.push_back(type);
  if (types.empty())
    return reject("unknown type '", text, "'; choose from ", listTypes());
  return types;
}

Checked<std::vector<Operator>> checkOperators(const std::string &text) {
  std::string name = normalize(text);
  std::vector<Operator> operators;
  for (size_t index = 0; index < kOperatorNames.size(); ++index)
    if (name == "all" || name == kOperatorNames[index])
      operators.push_back(static_cast<Operator>(index));
  if (operators.empty())
    return reject("unknown operator '", text, "'; choose from ",
                  listOperators());
  return operators;
}

bool canRun(const Options &options, ElementType type, Operator op) {
  return !options.reduces() ||
         (hasOperator(type, op) &&
          (options.isOnHost() || !traitsOf(type).reducesOnlyOnHost()));
}

Checked<void> checkWire(Options &options) {
  const Arguments &given = options.given;
  if (given.wire.empty())
    return {};
  auto types = checkTypes(given.wire);
  if (!types || types->size() != 1 ||
      !std::ranges::count(kWireTypes, types->front()))
    return reject("--wire is '", given.wire, "'; choose bf16 or f16");
  for (Case &test : options.cases) {
    if (!options.reduces() || test.type != ElementType::F32 ||
        test.op > Operator::Average)
      return reject("--wire needs a collective that reduces, -d f32, and one "
                    "of sum, prod, max, min and avg");
    test.wire = types->front();
  }
  return {};
}

/// A size is rounded down to whole elements in each block, but not to none.
void addCases(Options &options, ElementType type, Operator op,
              const std::vector<uint64_t> &sizes) {
  uint64_t unit = options.bytesOf({type, op, 1});
  std::optional<uint64_t> previous;
  for (uint64_t size : sizes) {
    uint64_t count = size == 0 ? 0 : std::max<uint64_t>(size / unit, 1);
    if (std::exchange(previous, count) != count)
      options.cases.push_back({type, op, count});
  }
}

Checked<void> checkForcing(const Options &options) {
  const Arguments &given = options.given;
  bool forces = !given.schedule.empty() || !given.protocol.empty() ||
                given.slices > 0 || given.channels > 0;
  if (!options.collective && forces)
    return reject("sendrecv runs no schedule, so it takes no --schedule, "
                  "--protocol, --slices or --channels");
  for (const std::string &path : given.bundles)
    if (path.empty() || path.find(':') != std::string::npos)
      return reject("a bundle's path cannot be empty or contain a colon: '",
                    path, "'");
  return {};
}

Checked<void> checkDevice(const Options &options) {
  const Arguments &given = options.given;
  if (!options.isOnHost())
    return {};
  std::string protocol = normalize(given.protocol);
  if (given.graph || protocol == "ll128" || protocol == "direct")
    return reject(given.graph ? "--graph" : "--protocol " + protocol,
                  " needs a GPU; choose one with --device",
                  protocol == "direct" ? ", or pass only --register" : "");
  return {};
}

Checked<void> checkNodes(const Arguments &given) {
  if (given.nodes > given.ranks)
    return reject("--nodes ", given.nodes, " is too many for ",
                  counted(given.ranks, "rank"));
  if (given.nodes > 1 && given.transport == "shm")
    return reject("--transport shm cannot join ", given.nodes,
                  " nodes; choose tcp, verbs or plugin");
  if (given.nodes == 1 && given.namesNetwork())
    return reject("--transport ", given.transport,
                  " is only used between nodes, and there is one");
  return {};
}

/// Refuses a run that would certainly end at the hands of the OOM killer.
Checked<void> checkMemory(const Options &options) {
  uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const Arguments &given = options.given;
  uint32_t ranks = given.launched ? given.localRanks : given.ranks;
  if (options.largestBytes() <= memory / 2 / ranks / given.batch)
    return {};
  return reject(counted(ranks, "rank"), " with ",
                given.batch > 1 ? concat(2 * given.batch) : "two",
                " buffers of ", options.largestBytes() >> 20,
                " MiB each do not fit in this machine's ", memory >> 20,
                " MiB; lower -e", given.batch > 1 ? ", --batch" : "",
                " or --ranks");
}

} // namespace

std::string_view Options::name() const {
  return collective ? traitsOf(*collective).name : kSendRecv;
}

bool Options::runsInPlace() const {
  return !given.skipsInPlace && collective && movesData() &&
         !traitsOf(*collective).pairsDiffer();
}

uint32_t Options::inputBlocks() const {
  return collective ? blockCount(traitsOf(*collective).input, given.ranks) : 1;
}

uint32_t Options::outputBlocks() const {
  return collective ? blockCount(traitsOf(*collective).output, given.ranks) : 1;
}

uint64_t Options::bytesOf(const Case &test) const {
  return test.count * traitsOf(test.type).bytes *
         std::max(inputBlocks(), outputBlocks());
}

uint64_t Options::largestBytes() const {
  uint64_t largest = 0;
  for (const Case &test : cases)
    largest = std::max(largest, bytesOf(test));
  return largest;
}

uint64_t Options::strideOf(const Case &test) const {
  constexpr uint64_t kLine = 64;
  return (bytesOf(test) + kLine - 1) / kLine * kLine;
}

uint64_t Options::arenaBytes() const {
  uint64_t largest = 0;
  for (const Case &test : cases)
    largest =
        std::max(largest, (given.batch - 1) * strideOf(test) + bytesOf(test));
  return largest;
}

Checked<std::optional<Collective>> checkCollective(const std::string &text) {
  // nccl-tests writes all_reduce, and NCCL ReduceScatter.
  auto squeeze = [](std::string_view name) {
    std::string letters = normalize(name);
    std::erase_if(letters, [](char c) { return c == '_' || c == '-'; });
    return letters;
  };
  if (squeeze(text) == kSendRecv)
    return std::nullopt;
  for (const CollectiveTraits &traits : kCollectives)
    if (squeeze(text) == squeeze(traits.name))
      return traits.collective;
  return reject("unknown collective '", text, "'; choose from ",
                listCollectives());
}

Checked<std::vector<uint64_t>> checkSizes(const Arguments &given) {
  for (const std::string &text : {given.minBytes, given.maxBytes})
    if (!text.empty() && !parseSize(text))
      return reject("'", text, "' is not a size; write it as 8, 4K or 32MiB");
  auto min = parseSize(given.minBytes), max = parseSize(given.maxBytes);
  // A default gives way to the other end.
  uint64_t usual = isEmulated(normalize(given.device))
                       ? kDefaultEmulatedMaxBytes
                       : kDefaultMaxBytes;
  uint64_t last = max.value_or(std::max(usual, min.value_or(0)));
  uint64_t first = min.value_or(std::min(kDefaultMinBytes, last));
  if (first > last)
    return reject("the smallest size (-b ", given.minBytes,
                  ") is above the largest (-e ", given.maxBytes, ")");
  std::vector<uint64_t> sizes = {first};
  if (first == 0 && last > 0)
    sizes.push_back(1);
  while (sizes.back() > 0 && sizes.back() <= last / given.factor)
    sizes.push_back(sizes.back() * given.factor);
  return sizes;
}

Checked<Options> checkArguments(const Arguments &arguments) {
  auto collective = checkCollective(arguments.collective);
  if (!collective)
    return reject(collective.error());
  auto types = checkTypes(arguments.type);
  if (!types)
    return reject(types.error());
  auto operators = checkOperators(arguments.op);
  if (!operators)
    return reject(operators.error());
  auto sizes = checkSizes(arguments);
  if (!sizes)
    return reject(sizes.error());
  if (arguments.root >= arguments.ranks)
    return reject("--root ", arguments.root, " is out of range for ",
                  counted(arguments.ranks, "rank"));

  Options options{arguments, *collective};
  options.given.device = normalize(arguments.device);
  if (arguments.namesNetwork() && arguments.nodes == 0 && !arguments.launched)
    options.given.nodes = arguments.ranks;
  if (!options.reduces())
    *operators = {Operator::Sum};
  if (!options.movesData()) {
    types->resize(1);
    *sizes = {0};
  }
  for (ElementType type : *types)
    for (Operator op : *operators)
      if (canRun(options, type, op))
        addCases(options, type, op, *sizes);
  if (options.cases.empty())
    return reject(options.isOnHost() ? "the host" : "a GPU",
                  " cannot reduce -d ", arguments.type, " with -o ",
                  arguments.op);
  return checkWire(options)
      .and_then([&] { return checkForcing(options); })
      .and_then([&] { return checkNodes(options.given); })
      .and_then([&] { return checkDevice(options); })
      .and_then([&] { return checkPlot(options); })
      .and_then([&] { return checkMemory(options); })
      .map([&] { return std::move(options); });
}

bool namesSchedule(std::string_view forced, std::string_view used,
                   std::string_view collective) {
  std::string list = normalize(forced), schedule = normalize(used);
  for (size_t begin = 0; begin < list.size();) {
    std::string name =
        list.substr(begin, list.find_first_of(":,", begin) - begin);
    if (schedule == name || schedule == concat(name, '_', collective))
      return true;
    begin = std::min(list.find(',', begin), list.size()) + 1;
  }
  return false;
}

std::string listCollectives() {
  return concat(commaSeparated(kCollectives, &CollectiveTraits::name), ", ",
                kSendRecv);
}

std::string listTypes() {
  return commaSeparated(kElementTypes, &ElementTraits::name) + ", all";
}

std::string listOperators() { return commaSeparated(kOperatorNames) + ", all"; }

} // namespace ccc::bench
