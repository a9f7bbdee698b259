#include "support/text.h"

namespace kiln {

std::string quote(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string result = "\"";
  for (const unsigned char c : text) {
    if (c < ' ' || c == 0x7f) {
      result += {'\\', 'x', kHexDigits[c >> 4], kHexDigits[c & 15]};
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += static_cast<char>(c);
  }
  return result + '"';
}

}  // namespace kiln
