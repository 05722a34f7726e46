#include "runtime/topology/Xml.h"

#include "runtime/base/SettingValues.h"

#include <expat.h>

#include <algorithm>
#include <memory>

namespace ccc::topo {
namespace {

class XmlReader {
public:
  Result<Element> read(std::string_view text, std::string_view file) {
    if (!parser)
      return makeError(cccSystemError, file, ": out of memory");
    skipBlanksBeforeDeclaration(text);
    XML_SetUserData(parser.get(), this);
    XML_SetElementHandler(parser.get(), onStart, onEnd);
    XML_SetStartDoctypeDeclHandler(parser.get(), onDocumentType);
    if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()),
                  XML_TRUE) == XML_STATUS_OK)
      return std::move(open.front().children.front());
    if (problem.empty())
      refuse(describeFailure());
    return makeError(cccInvalidArgument, file, ':', problem);
  }

private:
  void skipBlanksBeforeDeclaration(std::string_view &text) {
    size_t start = text.find_first_not_of(" \t\r\n");
    if (start == text.npos || !text.substr(start).starts_with("<?xml"))
      return;
    skippedLines = std::ranges::count(text.substr(0, start), '\n');
    text.remove_prefix(start);
  }

  uint32_t line() const {
    return XML_GetCurrentLineNumber(parser.get()) + skippedLines;
  }
  uint32_t column() const {
    return XML_GetCurrentColumnNumber(parser.get()) + 1;
  }

  std::string describeFailure() const {
    XML_Error code = XML_GetErrorCode(parser.get());
    std::string text = concat("malformed XML: ", XML_ErrorString(code));
    if (open.size() > 1 &&
        (code == XML_ERROR_TAG_MISMATCH || code == XML_ERROR_NO_ELEMENTS))
      text += concat("; the <", open.back().tag, "> of line ", open.back().line,
                     " is not closed");
    return text;
  }

  void refuse(std::string_view why) {
    problem = concat(line(), ':', column(), ": ", why);
    XML_StopParser(parser.get(), XML_FALSE);
  }

  void start(const char *tag, const char **attributes) {
    if (open.size() > kMostXmlDepth)
      return refuse(
          concat("elements are nested more than ", kMostXmlDepth, " deep"));
    Element element{
        .tag = toLowerCase(tag), .line = line(), .column = column()};
    for (size_t count = 1; *attributes; attributes += 2, ++count) {
      // Expat does this for a tab or a line end, but not for one like "&#10;".
      std::string spaced = attributes[1];
      std::ranges::replace_if(spaced, [](uint8_t c) { return c < ' '; }, ' ');
      std::string_view value = setting::trim(spaced);
      if (count > kMostXmlAttributes)
        return refuse(concat("more than ", kMostXmlAttributes, " attributes"));
      if (value.size() > kMostXmlValueBytes)
        return refuse(
            concat("a value is longer than ", kMostXmlValueBytes, " bytes"));
      element.set(toLowerCase(attributes[0]), value);
    }
    open.push_back(std::move(element));
  }

  static void onStart(void *self, const char *tag, const char **attributes) {
    static_cast<XmlReader *>(self)->start(tag, attributes);
  }

  static void onEnd(void *self, const char *) {
    auto &reader = *static_cast<XmlReader *>(self);
    // Expat ends an empty element even if its start stopped the parser.
    if (!reader.problem.empty())
      return;
    Element done = std::move(reader.open.back());
    reader.open.pop_back();
    reader.open.back().children.push_back(std::move(done));
  }

  static void onDocumentType(void *self, const char *, const char *,
                             const char *, int) {
    static_cast<XmlReader *>(self)->refuse(
        "a topology file may not have a DOCTYPE");
  }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser{
      XML_ParserCreate(nullptr), XML_ParserFree};
  /// The first stands for the document.
  std::vector<Element> open{1};
  uint32_t skippedLines = 0;
  std::string problem;
};

void appendXml(const Element &element, size_t depth, std::string &text) {
  std::string indent(2 * depth, ' ');
  text += concat(indent, '<', element.tag);
  for (const auto &[name, value] : element.attributes)
    text += concat(' ', name, "=\"", escapeXml(value), '"');
  text += element.children.empty() ? "/>\n" : ">\n";
  for (const Element &child : element.children)
    appendXml(child, depth + 1, text);
  if (!element.children.empty())
    text += concat(indent, "</", element.tag, ">\n");
}

/// Of the UTF-8 character that `text` starts with; 0 if XML has no such one.
size_t lengthOfXmlCharacter(std::string_view text) {
  auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80)
    return first >= ' ';
  size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || text.size() < length)
    return 0;
  uint32_t code = first & (0x7f >> length);
  for (char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (next & 0x3f);
  }
  bool isValid =
      length == 2 ||
      (length == 4 ? code >= 0x10000 && code < 0x110000
                   : code >= 0x800 && code < 0xfffe && code >> 11 != 0x1b);
  return isValid ? length : 0;
}

} // namespace

std::string_view Element::get(std::string_view name) const {
  for (const auto &[key, value] : attributes)
    if (key == name)
      return value;
  return {};
}

void Element::set(std::string_view name, std::string_view value) {
  for (auto &[key, old] : attributes) {
    if (key == name) {
      old = value;
      return;
    }
  }
  attributes.emplace_back(name, value);
}

const Element *Element::find(std::string_view childTag) const {
  auto found = std::ranges::find(children, childTag, &Element::tag);
  return found == children.end() ? nullptr : &*found;
}

Element *Element::find(std::string_view childTag) {
  return const_cast<Element *>(std::as_const(*this).find(childTag));
}

Result<Element> parseXml(std::string_view text, std::string_view file) {
  if (text.size() > kMostXmlBytes)
    return makeError(cccInvalidArgument, file, ": larger than ", kMostXmlBytes,
                     " bytes");
  return XmlReader().read(text, file);
}

std::string toXml(const Element &root) {
  std::string text;
  appendXml(root, 0, text);
  return text;
}

std::string escapeXml(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"";
  constexpr const char *kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
  std::string escaped;
  while (!text.empty()) {
    size_t length = lengthOfXmlCharacter(text);
    if (size_t special = kSpecial.find(text[0]); special != kSpecial.npos)
      escaped += kEntities[special];
    else
      escaped += length ? text.substr(0, length) : "?";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return escaped;
}

std::string toLowerCase(std::string_view text) {
  std::string lower(text);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return lower;
}

} // namespace ccc::topo
