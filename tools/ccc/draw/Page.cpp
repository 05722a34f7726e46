#include "tools/ccc/draw/Page.h"

#include "format/Text.h"
#include "tools/ccc/model/Format.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ccc::draw {

constexpr int kKeyHeight = 26;

static std::string fromHsl(double hue, double saturation, double lightness) {
  auto channel = [&](double offset) {
    double turn = std::fmod(offset + hue / 30, 12);
    double reach = saturation * std::min(lightness, 1 - lightness);
    double slope = std::clamp(std::min(turn - 3, 9 - turn), -1.0, 1.0);
    return static_cast<int>(std::lround(255 * (lightness - reach * slope)));
  };
  return formatted("#%02x%02x%02x", channel(0), channel(8), channel(4));
}

Shades shadesOf(uint32_t index, uint32_t count) {
  constexpr std::array<int, 8> kHues = {212, 30, 145, 272, 52, 184, 322, 88};
  bool isFew = count <= kHues.size();
  double hue = isFew ? kHues[index % kHues.size()]
                     : 24 + 306.0 * (index % count) / (count - 1);
  // Among many, neighbours differ in lightness too.
  double full = isFew || index % 2 == 0 ? 0.68 : 0.8;
  bool isBright = hue > 40 && hue < 195;
  // Dark text has to show on it.
  if (hue > 220 && hue < 310)
    full += 0.08;
  return {fromHsl(hue, 0.8, 0.96), fromHsl(hue, isBright ? 0.6 : 0.85, full),
          fromHsl(hue, 0.75, isBright ? 0.33 : 0.46)};
}

int widthOf(std::string_view text, const Svg::Font &font) {
  int hundredths = 0;
  for (unsigned char byte : text) {
    bool isNarrow = std::string_view(" ijlft.,:;'[]()").find(char(byte)) !=
                    std::string_view::npos;
    bool isWide = byte == 'm' || byte == 'w' || byte == '%' || byte == '@' ||
                  (byte >= 'A' && byte <= 'Z') || byte >= 0xc0;
    int usual = byte >= '0' && byte <= '9' ? 66 : 57;
    if ((byte & 0xc0) != 0x80)
      hundredths += font.isCode ? 61 : isNarrow ? 31 : isWide ? 85 : usual;
  }
  return hundredths * font.size / (font.isBold ? 92 : 100);
}

std::vector<double> roundTicks(double most, int about) {
  double power = std::pow(10, std::floor(std::log10(most / about)));
  double step = 10 * power;
  for (int multiple : {5, 2, 1})
    if (most / (multiple * power) <= about)
      step = multiple * power;
  std::vector<double> ticks;
  for (int i = 0; i <= about && i * step <= most; ++i)
    ticks.push_back(i * step);
  return ticks;
}

std::string spellNumber(double number) {
  return formatted(number >= 100 ? "%.0f" : "%.3g", number);
}

std::string spellSeconds(double seconds) {
  if (seconds == 0)
    return "0";
  for (std::string_view unit : {" s", " ms", " µs"}) {
    if (seconds >= 0.9995)
      return concat(spellNumber(seconds), unit);
    seconds *= 1000;
  }
  return spellNumber(seconds) + " ns";
}

std::string spellBytes(double bytes) {
  for (std::string_view unit : {" B", " KiB", " MiB", " GiB"}) {
    if (bytes < 1023.5)
      return concat(spellNumber(bytes), unit);
    bytes /= 1024;
  }
  return spellNumber(bytes) + " TiB";
}

void Page::write(std::string_view text, const Svg::Font &font, int indent) {
  int room = right() - kMargin - indent;
  while (!text.empty()) {
    size_t end = 0, lastSpace = 0;
    for (int used = 0; end < text.size();) {
      size_t next = end + 1;
      while (next < text.size() && (text[next] & 0xc0) == 0x80)
        ++next;
      lastSpace = text[end] == ' ' ? end : lastSpace;
      used = widthOf(text.substr(0, next), font);
      if (used > room && end > 0)
        break;
      end = next;
    }
    if (end < text.size() && lastSpace > 0)
      end = lastSpace;
    y += font.size * 3 / 2;
    svg.text({kMargin + indent, y}, text.substr(0, end), font);
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
}

Svg::Point Page::addKey(int sampleWidth, std::string_view label) {
  constexpr size_t kLongestLabel = 96;
  std::string shortened;
  if (label.size() > kLongestLabel) {
    // Paths and the names of inlined lanes differ at their ends.
    label.remove_prefix(label.size() - kLongestLabel);
    while (!label.empty() && (label[0] & 0xc0) == 0x80)
      label.remove_prefix(1);
    label = shortened = concat("…", label);
  }
  int needed = sampleWidth + 6 + widthOf(label, kRemarkFont);
  if (x > kMargin && x + needed > right())
    endKey();
  Svg::Point at{x, y + kKeyHeight / 2};
  svg.text({x + sampleWidth + 6, at.y + 4}, label, kRemarkFont);
  x += needed + 16;
  return at;
}

void Page::endKey() {
  y += x > kMargin ? kKeyHeight : 0;
  x = kMargin;
}

std::string Page::finish(std::string_view title) const {
  return svg.finish({width, y + kMargin * 3 / 4}, title);
}

} // namespace ccc::draw
