#include "runtime/base/PlainText.h"

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace ccc {
namespace {

using Text = tl::expected<std::string, std::string>;

Text fromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1)
    return tl::unexpected<std::string>(
        "is UTF-16, which this system cannot convert; save it as UTF-8");
  std::unique_ptr<void, decltype(&iconv_close)> owner(converter, iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char *from = bytes.data(), *to = text.data();
  size_t unread = bytes.size(), room = text.size();
  if (iconv(converter, &from, &unread, &to, &room) == SIZE_MAX)
    return tl::unexpected<std::string>(
        "starts as UTF-16, but does not go on so; save it as UTF-8");
  return text.erase(text.size() - room);
}

void replaceAll(std::string &text, std::string_view from, std::string_view to) {
  std::string replaced;
  size_t done = 0;
  for (size_t at; (at = text.find(from, done)) != std::string::npos;
       done = at + from.size())
    replaced.append(text, done, at - done).append(to);
  text = replaced.append(text, done);
}

} // namespace

Text toPlainText(std::string bytes) {
  bool isUtf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  Text text = isUtf16 ? fromUtf16(std::move(bytes)) : std::move(bytes);
  if (!text)
    return text;
  if (text->find('\0') != std::string::npos)
    return tl::unexpected<std::string>("has NUL bytes; save it as UTF-8 text");
  for (auto [from, to] : {std::pair("\uFEFF", ""),
                          {"\r\n", "\n"},
                          {"\r", "\n"},
                          {"\u00A0", " "},
                          {"\u201C", "\""},
                          {"\u201D", "\""},
                          {"\u2018", "'"},
                          {"\u2019", "'"}})
    replaceAll(*text, from, to);
  return text;
}

} // namespace ccc
