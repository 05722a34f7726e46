// The primitive encodings of a bundle: little-endian values, LEB128 numbers,
// and strings and lists that start with their length.

#ifndef CCC_FORMAT_BUNDLE_BYTES_H
#define CCC_FORMAT_BUNDLE_BYTES_H

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace ccc::bundle {

static_assert(std::endian::native == std::endian::little,
              "fixed-width values are copied as they lie in memory");

template <typename T>
concept PaddingFree = std::has_unique_object_representations_v<T>;

class ByteWriter {
public:
  void raw(std::string_view data) { bytes += data; }

  template <PaddingFree T>
  void fixed(const T &value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof(T));
  }

  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7)
      bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
  }

  void string(std::string_view text) {
    number(text.size());
    raw(text);
  }

  template <typename T, typename Write>
  void list(const std::vector<T> &items, Write write) {
    number(items.size());
    for (const T &item : items)
      write(item);
  }

  template <PaddingFree T>
  void fixedList(const std::vector<T> &items) {
    list(items, [this](const T &item) { fixed(item); });
  }

  std::string take() { return std::move(bytes); }

private:
  std::string bytes;
};

/// A read past the end, or of a number too large for its type, makes the reader
/// fail. Later reads give zeros, so callers check once, at the end.
class ByteReader {
public:
  explicit ByteReader(std::string_view bytes) : rest(bytes) {}

  bool failed() const { return failure; }
  bool atEnd() const { return rest.empty(); }

  std::string_view raw(uint64_t size) {
    if (size > rest.size())
      return fail<std::string_view>();
    std::string_view data = rest.substr(0, size);
    rest.remove_prefix(size);
    return data;
  }

  template <PaddingFree T>
  T fixed() {
    T value{};
    if (std::string_view data = raw(sizeof(T)); !data.empty())
      std::memcpy(&value, data.data(), data.size());
    return value;
  }

  /// No number in a bundle needs more than 32 bits.
  template <typename T = uint32_t>
  T number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 32 && !rest.empty(); shift += 7) {
      auto byte = static_cast<uint8_t>(rest.front());
      rest.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80)
        return value <= std::numeric_limits<T>::max() ? static_cast<T>(value)
                                                      : fail<T>();
    }
    return fail<T>();
  }

  std::string_view string() { return raw(number()); }

  /// The length of a list whose items each take `itemBytes` or more. It is
  /// safe to allocate by, since the bytes are there.
  uint32_t length(uint64_t itemBytes) {
    uint32_t count = number();
    return count * itemBytes <= rest.size() ? count : fail<uint32_t>();
  }

  template <typename Read>
  auto list(uint64_t itemBytes, Read read) {
    std::vector<std::invoke_result_t<Read>> items(length(itemBytes));
    for (auto &item : items)
      item = read();
    return items;
  }

  template <PaddingFree T>
  std::vector<T> fixedList() {
    return list(sizeof(T), [this] { return fixed<T>(); });
  }

private:
  template <typename T>
  T fail() {
    failure = true;
    rest = {};
    return T{};
  }

  std::string_view rest;
  bool failure = false;
};

} // namespace ccc::bundle

#endif // CCC_FORMAT_BUNDLE_BYTES_H
