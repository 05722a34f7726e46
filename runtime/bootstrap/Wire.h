// The encoding of messages between nodes: numbers as they are in memory, and
// strings and lists after their lengths.

#ifndef CCC_RUNTIME_BOOTSTRAP_WIRE_H
#define CCC_RUNTIME_BOOTSTRAP_WIRE_H

#include "runtime/base/Error.h"

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ccc {

inline constexpr uint32_t kLongestControlMessage = 1U << 30;

inline std::optional<cccResult_t> toErrorCode(uint32_t number) {
  if (number == cccSuccess || number > cccTimeout)
    return std::nullopt;
  return static_cast<cccResult_t>(number);
}

template <typename T>
concept PlainData = std::has_unique_object_representations_v<T> &&
                    !std::is_convertible_v<T, std::string_view>;

class Writer {
public:
  template <typename... Fields>
  Writer &put(const Fields &...fields) {
    (add(fields), ...);
    return *this;
  }
  std::string take() { return std::move(bytes); }

private:
  template <PlainData T>
  void add(const T &value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  }
  void add(std::string_view text) {
    add(static_cast<uint32_t>(text.size()));
    bytes += text;
  }
  template <PlainData T>
  void add(const std::vector<T> &list) {
    add(std::string_view(reinterpret_cast<const char *>(list.data()),
                         list.size() * sizeof(T)));
  }
  void add(const Error &error) {
    put(static_cast<uint32_t>(error.code), error.message);
  }

  std::string bytes;
};

template <typename... Fields>
std::string encode(const Fields &...fields) {
  return Writer().put(fields...).take();
}

class Reader {
public:
  explicit Reader(std::string_view bytes) : rest(bytes) {}

  /// Returns whether they were all there.
  template <typename... Fields>
  [[nodiscard]] bool get(Fields &...fields) {
    return (take(fields) && ...);
  }
  bool atEnd() const { return rest.empty(); }

private:
  template <PlainData T>
  bool take(T &value) {
    if (rest.size() < sizeof value)
      return false;
    rest.copy(reinterpret_cast<char *>(&value), sizeof value);
    rest.remove_prefix(sizeof value);
    return true;
  }
  bool take(bool &flag) {
    uint8_t byte = 0;
    bool isValid = take(byte) && byte <= 1;
    flag = byte == 1;
    return isValid;
  }
  bool take(std::string_view &text) {
    uint32_t length = 0;
    if (!take(length) || length > rest.size())
      return false;
    text = rest.substr(0, length);
    rest.remove_prefix(length);
    return true;
  }
  bool take(std::string &text) {
    std::string_view view;
    bool isThere = take(view);
    text = view;
    return isThere;
  }
  template <PlainData T>
  bool take(std::vector<T> &list) {
    std::string_view view;
    if (!take(view) || view.size() % sizeof(T) != 0)
      return false;
    list.resize(view.size() / sizeof(T));
    view.copy(reinterpret_cast<char *>(list.data()), view.size());
    return true;
  }
  bool take(Error &error) {
    uint32_t number = 0;
    std::optional<cccResult_t> code;
    if (get(number, error.message))
      code = toErrorCode(number);
    error.code = code.value_or(cccRemoteError);
    return code.has_value();
  }

  std::string_view rest;
};

} // namespace ccc

#endif // CCC_RUNTIME_BOOTSTRAP_WIRE_H
