#include "runtime/topology/Attributes.h"

#include "runtime/base/SettingValues.h"
#include "runtime/topology/Speeds.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

namespace ccc::topo {
namespace {

template <typename T>
std::optional<T> toWhole(std::string_view text, int base) {
  T value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return value;
}

bool dropHexPrefix(std::string_view &text) {
  bool has = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(has ? 2 : 0);
  return has;
}

/// Takes off what follows the last `separator`, or else all.
std::string_view takeLastField(std::string_view &text, char separator) {
  size_t at = text.rfind(separator);
  std::string_view field = text.substr(at + 1);
  text = text.substr(0, at == text.npos ? 0 : at);
  return setting::trim(field);
}

} // namespace

std::optional<int64_t> toInteger(std::string_view text) {
  int base = dropHexPrefix(text) ? 16 : 10;
  return toWhole<int64_t>(text, base);
}

std::optional<std::string> toBusId(std::string_view text) {
  auto function = toWhole<uint8_t>(takeLastField(text, '.'), 16);
  auto device = toWhole<uint8_t>(takeLastField(text, ':'), 16);
  auto bus = toWhole<uint8_t>(takeLastField(text, ':'), 16);
  auto domain = toWhole<uint32_t>(text.empty() ? "0" : text, 16);
  if (!function || !device || !bus || !domain)
    return std::nullopt;
  return formatBusId(*domain, *bus, *device, *function);
}

std::string formatBusId(uint32_t domain, uint32_t bus, uint32_t device,
                        uint32_t function) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", domain, bus,
                device, function);
  return text.data();
}

std::string formatMask(std::span<const uint32_t> threads) {
  std::vector<uint32_t> words(threads.empty() ? 1 : threads.back() / 32 + 1);
  for (uint32_t thread : threads)
    words[words.size() - 1 - thread / 32] |= 1U << thread % 32;
  return joined(words, ",", [](uint32_t word) {
    std::array<char, 9> text{};
    std::snprintf(text.data(), text.size(), "%08x", word);
    return std::string(text.data());
  });
}

std::optional<PartKind> deviceKindOfClass(std::string_view pciClass) {
  constexpr int64_t kNetwork = 0x02, kDisplay = 0x03, kAccelerator = 0x12;
  dropHexPrefix(pciClass);
  int64_t base = toWhole<int64_t>(pciClass.substr(0, 2), 16).value_or(0);
  if (base == kDisplay || base == kAccelerator)
    return PartKind::Gpu;
  return base == kNetwork ? std::optional(PartKind::Nic) : std::nullopt;
}

std::optional<PartKind> deviceKindOf(const Element &pci) {
  if (pci.find("gpu"))
    return PartKind::Gpu;
  if (pci.find("nic"))
    return PartKind::Nic;
  return pci.find("pci") ? std::nullopt : deviceKindOfClass(pci.get("class"));
}

int64_t AttributeReader::integer(const Element &element, std::string_view name,
                                 int64_t least, int64_t most,
                                 int64_t otherwise) {
  std::string_view text = element.get(name);
  std::optional<int64_t> value = toInteger(text);
  if (value && *value >= least && *value <= most)
    return *value;
  if (!text.empty())
    expect(element, name, concat("a whole number from ", least, " to ", most));
  return otherwise;
}

std::string AttributeReader::busId(const Element &element,
                                   std::string_view name) {
  std::optional<std::string> id = toBusId(element.get(name));
  if (!id)
    expect(element, name, "an address such as 0000:3b:00.0");
  return id.value_or("");
}

double AttributeReader::linkSpeed(const Element &pci) {
  std::string text = toLowerCase(pci.get("link_speed"));
  double rate = 0;
  // Linux says "Unknown", and a width of 255, for a device with no real link.
  if (!text.empty() && !text.starts_with("unknown")) {
    const char *end = text.data() + text.size();
    std::string_view unit =
        setting::trim({std::from_chars(text.data(), end, rate).ptr, end});
    if (!(rate >= 1 && rate <= 1024) ||
        !(unit.empty() || unit.starts_with("gt/s"))) {
      expect(pci, "link_speed", "a rate such as 16 GT/s");
      rate = 0;
    }
  }
  int64_t lanes = integer(pci, "link_width", 0, 255, 0);
  return pciSpeed(rate, lanes > 32 ? 0 : lanes);
}

std::vector<uint32_t> AttributeReader::threads(const Element &cpu) {
  std::vector<uint32_t> numbers;
  std::string_view text = cpu.get("affinity");
  dropHexPrefix(text);
  for (uint32_t base = 0; !text.empty();) {
    std::string_view word = takeLastField(text, ',');
    uint32_t bit = 0;
    for (; !word.empty(); word.remove_suffix(1)) {
      auto digit = toWhole<uint32_t>(word.substr(word.size() - 1), 16);
      if (!digit) {
        expect(cpu, "affinity", "a mask such as 000000ff,ffff0000");
        return {};
      }
      for (uint32_t i = 0; i < 4; ++i, ++bit)
        if (*digit >> i & 1)
          numbers.push_back(base + bit);
    }
    base += std::max(bit, 32U);
  }
  return numbers;
}

std::vector<uint64_t> AttributeReader::caches(const Element &cpu) {
  std::vector<uint64_t> sizes;
  for (std::string_view text = cpu.get("caches"); !text.empty();) {
    auto size = toWhole<uint64_t>(takeLastField(text, ','), 10);
    if (!size || sizes.size() == 8) {
      expect(cpu, "caches", "up to 8 sizes in bytes, such as 32768,1048576");
      return {};
    }
    sizes.insert(sizes.begin(), *size);
  }
  return sizes;
}

void AttributeReader::complain(const Element &element,
                               std::string_view message) {
  if (!first)
    return;
  std::string place =
      element.line ? concat(':', element.line, ':', element.column) : "";
  first = makeError(cccInvalidArgument, file, place, ": ", message);
}

void AttributeReader::expect(const Element &element, std::string_view name,
                             std::string_view what) {
  complain(element, concat('<', element.tag, "> has ", name, "=\"",
                           escapeXml(element.get(name).substr(0, 60)),
                           "\"; expected ", what));
}

} // namespace ccc::topo
