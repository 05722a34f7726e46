#include "format/Limits.h"
#include "format/Text.h"
#include "format/bundle/Sections.h"
#include "format/bundle/Symbols.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace ccc::bundle {

using nlohmann::json;

/// JSON strings are UTF-8 and paths need not be, so other bytes go in hex.
static json encodeText(const std::string &text) {
  json value = text;
  auto dump = [&](json::error_handler_t onInvalid) {
    return value.dump(-1, ' ', false, onInvalid);
  };
  if (dump(json::error_handler_t::ignore) ==
      dump(json::error_handler_t::replace))
    return value;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (unsigned char byte : text)
    hex += {kDigits[byte >> 4], kDigits[byte & 15]};
  return {{"hex", hex}};
}

template <typename T, typename Encode>
static json encodeList(const std::vector<T> &items, Encode encode) {
  json list = json::array();
  for (const T &item : items)
    list.push_back(encode(item));
  return list;
}

static json encodeParameter(const Parameter &parameter) {
  return {{"name", encodeText(parameter.name)},
          {"default", parameter.defaultValue}};
}

static json encodeCondition(const Condition &condition) {
  return {{"entry", condition.entry}, {"text", encodeText(condition.text)}};
}

static json encodeStraightKernel(const StraightKernel &kernel) {
  return {{"ranks", kernel.ranks},
          {"slots", kernel.slots},
          {"symbol", encodeText(kernel.symbol)}};
}

static json encodeSchedule(const Schedule &schedule) {
  const Program &program = schedule.program;
  json entry = {
      {"name", encodeText(program.name)},
      {"collective", traitsOf(program.collective).name},
      {"worksInPlace", program.worksInPlace},
      {"usesNodes", program.usesNodes},
      {"parameters", encodeList(program.parameters, encodeParameter)}};
  if (program.requirement)
    entry["requires"] = encodeCondition(*program.requirement);
  if (program.preference)
    entry["prefer"] = encodeCondition(*program.preference);
  if (program.allowsUnequalBits)
    entry["allowsUnequalBits"] = true;
  if (schedule.reproducible)
    entry["reproducible"] = true;
  if (schedule.ordered)
    entry["ordered"] = true;
  if (!schedule.straightKernels.empty())
    entry["straightKernels"] =
        encodeList(schedule.straightKernels, encodeStraightKernel);
  return entry;
}

static json encodeCodeObject(const CodeObject &object) {
  return {{"target", encodeText(object.target)}};
}

static json encodeSource(const SourceFile &source) {
  return {{"path", encodeText(source.path)}, {"imported", source.imported}};
}

static json encodeOperator(const OwnOperator &own) {
  auto encodeField = [](ElementType field) { return traitsOf(field).name; };
  return {{"name", encodeText(own.name)},
          {"fields", encodeList(own.fields, encodeField)},
          {"commutative", own.commutative}};
}

std::string encodeManifest(const Bundle &bundle) {
  json manifest = {
      {"producer", encodeText(bundle.producer)},
      {"schedules", encodeList(bundle.schedules, encodeSchedule)},
      {"codeObjects", encodeList(bundle.codeObjects, encodeCodeObject)},
      {"sources", encodeList(bundle.sources, encodeSource)},
      {"options", encodeList(bundle.options, encodeText)}};
  if (!bundle.operators.empty())
    manifest["operators"] = encodeList(bundle.operators, encodeOperator);
  return manifest.dump();
}

namespace {

/// A value of the manifest, read with its type checked. A bad one reads as
/// empty, and the first is kept in `error`. Values are never copied or printed:
/// both recurse, and the nesting may be as deep as the manifest is long.
class Field {
public:
  Field(const json &value, const char *key, std::string &error)
      : value(&value), key(key), error(&error) {}

  bool has(const char *member) const { return value->contains(member); }

  Field operator[](const char *member) const {
    static const json kMissing;
    auto found = value->find(member);
    return {found == value->end() ? kMissing : *found, member, *error};
  }

  bool flag() const {
    return value->is_boolean() ? value->get<bool>() : reject<bool>("a boolean");
  }

  template <typename T>
  T integer() const {
    bool fits = value->is_number_unsigned()
                    ? std::in_range<T>(value->get<uint64_t>())
                    : value->is_number_integer() &&
                          std::in_range<T>(value->get<int64_t>());
    return fits ? value->get<T>() : reject<T>("an integer in range");
  }

  std::string text() const {
    if (value->is_string())
      return value->get<std::string>();
    const auto *hex = (*this)["hex"].value->get_ptr<const std::string *>();
    if (!hex || hex->size() % 2 != 0)
      return reject<std::string>("a string");
    std::string bytes;
    for (size_t i = 0; i < hex->size(); i += 2) {
      const char *digits = hex->data() + i;
      uint8_t byte = 0;
      if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
        return reject<std::string>("a string");
      bytes += static_cast<char>(byte);
    }
    return bytes;
  }

  template <typename Decode>
  auto list(Decode decode) const {
    std::vector<std::invoke_result_t<Decode, Field>> items;
    if (!value->is_array())
      return reject<decltype(items)>("a list");
    for (auto item = value->begin(); item != value->end() && error->empty();
         ++item)
      items.push_back(decode(Field(*item, key, *error)));
    return items;
  }

  void fail(std::string message) const {
    if (error->empty())
      *error = std::move(message);
  }

private:
  template <typename T>
  T reject(const char *expected) const {
    fail(concat("corrupt bundle: the manifest's \"", key,
                "\" is missing or not ", expected));
    return T{};
  }

  const json *value;
  const char *key;
  std::string *error;
};

} // namespace

static Parameter decodeParameter(Field entry) {
  return {entry["name"].text(), entry["default"].integer<int64_t>()};
}

static Condition decodeCondition(Field entry) {
  return {entry["entry"].integer<uint32_t>(), entry["text"].text()};
}

static StraightKernel decodeStraightKernel(Field entry) {
  return {entry["ranks"].integer<uint32_t>(),
          entry["slots"].integer<uint32_t>(), entry["symbol"].text()};
}

static bool isIdentifier(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return c == '_' || (c < 0x80 && std::isalnum(c));
  });
}

/// Leaves out those of another version of the kernels' contract.
static std::vector<StraightKernel>
decodeStraightKernels(Field list, const std::string &schedule) {
  std::vector<StraightKernel> kernels = list.list(decodeStraightKernel);
  std::erase_if(kernels, [](const StraightKernel &straight) {
    return !straight.symbol.ends_with(kStraightSuffix);
  });
  uint32_t fewerRanks = 1;
  for (const auto &[ranks, slots, symbol] : kernels)
    if (ranks <= std::exchange(fewerRanks, ranks) || ranks > limits::kRanks ||
        slots == 0 || slots > limits::kDepth || !isIdentifier(symbol))
      list.fail(concat("corrupt bundle: schedule '", schedule,
                       "': its straight-line kernel for ",
                       counted(ranks, "rank"),
                       " is impossible or out of order"));
  return kernels;
}

static Schedule decodeSchedule(Field entry) {
  Schedule schedule;
  Program &program = schedule.program;
  program.name = entry["name"].text();
  std::string collective = entry["collective"].text();
  if (std::optional<Collective> known = parseCollective(collective))
    program.collective = *known;
  else
    entry.fail(concat("schedule '", program.name, "' is for '", collective,
                      "', a collective that this version of ccc lacks"));
  program.worksInPlace = entry["worksInPlace"].flag();
  program.usesNodes = entry["usesNodes"].flag();
  program.parameters = entry["parameters"].list(decodeParameter);
  if (entry.has("requires"))
    program.requirement = decodeCondition(entry["requires"]);
  if (entry.has("prefer"))
    program.preference = decodeCondition(entry["prefer"]);
  if (entry.has("allowsUnequalBits"))
    program.allowsUnequalBits = entry["allowsUnequalBits"].flag();
  if (entry.has("reproducible") && !program.allowsUnequalBits)
    schedule.reproducible = entry["reproducible"].flag();
  if (entry.has("ordered"))
    schedule.ordered = entry["ordered"].flag();
  if (entry.has("straightKernels"))
    schedule.straightKernels =
        decodeStraightKernels(entry["straightKernels"], program.name);
  return schedule;
}

static CodeObject decodeCodeObject(Field entry) {
  return {.target = entry["target"].text()};
}

static SourceFile decodeSource(Field entry) {
  return {.path = entry["path"].text(), .imported = entry["imported"].flag()};
}

static OwnOperator decodeOperator(Field entry) {
  OwnOperator own{.name = entry["name"].text()};
  own.fields = entry["fields"].list([&](Field field) {
    std::string name = field.text();
    for (ElementType type : kFieldTypes)
      if (traitsOf(type).name == name)
        return type;
    field.fail(concat("operator '", own.name, "' has a field of '", name,
                      "', a type that this version of ccc lacks"));
    return kFieldTypes.front();
  });
  own.commutative = entry["commutative"].flag();
  if (std::string fault = own.findFault(); !fault.empty())
    entry.fail(concat("corrupt bundle: operator '", own.name, "': ", fault));
  return own;
}

tl::expected<Bundle, std::string> decodeManifest(std::string_view bytes) {
  json document = json::parse(bytes, nullptr, /*allow_exceptions=*/false);
  if (!document.is_object())
    return tl::unexpected<std::string>(
        "corrupt bundle: the manifest is not a JSON object");

  std::string error;
  Field manifest(document, "manifest", error);
  Bundle bundle;
  bundle.producer = manifest["producer"].text();
  bundle.schedules = manifest["schedules"].list(decodeSchedule);
  bundle.codeObjects = manifest["codeObjects"].list(decodeCodeObject);
  bundle.sources = manifest["sources"].list(decodeSource);
  bundle.options =
      manifest["options"].list([](Field option) { return option.text(); });
  if (manifest.has("operators"))
    bundle.operators = manifest["operators"].list(decodeOperator);
  if (bundle.operators.size() > kMostOwnOperators)
    manifest.fail(concat("the bundle has ", bundle.operators.size(),
                         " operators; the limit is ", kMostOwnOperators));
  if (!error.empty())
    return tl::unexpected(std::move(error));
  return bundle;
}

} // namespace ccc::bundle
