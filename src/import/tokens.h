// The words, numbers, strings and marks of a text with C's lexical rules.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "import/datum.h"

namespace kiln {

std::string_view without_byte_order_mark(std::string_view text);

/// Each failure gives the line and the column.
class Tokens {
 public:
  enum Comments { kHashComments, kSlashComments };
  static constexpr std::string_view kEnd;

  Tokens(std::string_view text, Comments comments);
  ~Tokens();

  const std::string& peek() const;
  /// Whatever comes next, as it is written. Fails at the end.
  std::string take();
  /// Takes the next only if it is `token`.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string word();
  /// A number, a string, true or false, or another word, as text.
  Datum scalar();

  [[noreturn]] void fail_here(const std::string& cause) const;

 private:
  struct State;
  void advance();

  std::unique_ptr<State> state_;
};

}  // namespace kiln
