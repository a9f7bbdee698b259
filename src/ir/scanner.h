// The tokens of the IR's text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kiln {

/// Skips white space and comments. What is expected but not found fails.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// The next character, or 0 at the end.
  char peek();
  /// The next run of letters, digits and underscores, which may be empty.
  std::string_view peek_word();
  /// Whether the next token is a number that is not an integer.
  bool at_float();

  /// Consumes `token` if it is next. A word must match whole.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  [[noreturn]] void expected(std::string_view what);

  /// A word, or any text in quotes.
  std::string name();
  std::string quoted();
  std::int64_t integer();
  double real();

  std::int64_t line() const;

 private:
  template <typename Number>
  Number number();

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace kiln
