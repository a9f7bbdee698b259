#include "ir/scanner.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "support/error.h"

namespace kiln {
namespace {

bool in_word(unsigned char c) { return std::isalnum(c) || c == '_'; }

}  // namespace

char Scanner::peek() {
  while (position_ < text_.size()) {
    if (text_[position_] == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (std::isspace(static_cast<unsigned char>(text_[position_]))) {
      ++position_;
    } else {
      return text_[position_];
    }
  }
  return 0;
}

std::string_view Scanner::peek_word() {
  peek();
  const std::string_view rest = text_.substr(position_);
  return {rest.begin(), std::ranges::find_if_not(rest, in_word)};
}

bool Scanner::at_float() {
  Scanner ahead = *this;
  ahead.accept("-");
  const std::string_view word = ahead.peek_word();
  if (word == "inf" || word == "nan") return true;
  if (word.empty() || !std::isdigit(static_cast<unsigned char>(word[0]))) return false;
  return word.find('e') != std::string_view::npos || text_.substr(ahead.position_ + word.size()).starts_with('.');
}

bool Scanner::accept(std::string_view token) {
  peek();
  const bool found = in_word(token[0]) ? peek_word() == token : text_.substr(position_).starts_with(token);
  if (found) position_ += token.size();
  return found;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) expected(quote(token));
}

void Scanner::expected(std::string_view what) {
  constexpr std::size_t kContext = 20;
  fail("expected ", what, ", found ", peek() ? quote(text_.substr(position_, kContext)) : "the end");
}

std::string Scanner::name() {
  if (peek() == '"') return quoted();
  const std::string_view word = peek_word();
  if (word.empty()) expected("a name");
  position_ += word.size();
  return std::string(word);
}

std::string Scanner::quoted() {
  expect("\"");
  const auto next = [&] {
    if (position_ == text_.size()) expected("a closing quote");
    return text_[position_++];
  };
  std::string text;
  for (char c = next(); c != '"'; c = next()) {
    const bool escaped = c == '\\';
    if (escaped) c = next();
    if (escaped && c == 'x') {
      const char digits[] = {next(), next()};
      std::from_chars(digits, std::end(digits), c, 16);
    }
    text += c;
  }
  return text;
}

template <typename Number>
Number Scanner::number() {
  peek();
  Number value{};
  const auto [end, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
  if (error != std::errc()) expected("a number");
  position_ = end - text_.data();
  return value;
}

std::int64_t Scanner::integer() { return number<std::int64_t>(); }
double Scanner::real() { return number<double>(); }
std::int64_t Scanner::line() const { return 1 + std::ranges::count(text_.substr(0, position_), '\n'); }

}  // namespace kiln
