#include "support/quantities.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "support/error.h"

namespace kiln {
namespace {

constexpr std::string_view kPrefixes = "KMGT";

}  // namespace

double parse_size(std::string_view text) {
  double number = 0;
  std::string unit;
  for (const char c : std::string_view(std::from_chars(text.begin(), text.end(), number).ptr, text.end())) {
    if (c != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  if (const std::size_t power = unit.empty() ? std::string::npos : kPrefixes.find(unit[0]);
      power != std::string::npos) {
    unit.erase(0, 1);
    number *= std::pow(unit == "B" ? 1000 : 1024, power + 1);
    if (unit == "IB") unit.clear();
  }
  if (!(unit.empty() || unit == "B") || !std::isfinite(number) || number <= 0)
    fail(quote(text), " is not a number of bytes above zero, such as 512MiB or 1.5GB");
  return number;
}

std::string size_to_string(double bytes) {
  std::size_t power = 0;
  for (; bytes >= 1024 && power < kPrefixes.size(); ++power) bytes /= 1024;
  std::array<char, 320> digits{};
  std::to_chars(digits.begin(), digits.end() - 1, bytes, std::chars_format::fixed, power == 0 ? 0 : 1);
  return power == 0 ? cat(digits.data(), " bytes") : cat(digits.data(), " ", kPrefixes.substr(power - 1, 1), "iB");
}

}  // namespace kiln
