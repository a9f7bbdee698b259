#include "import/tokens.h"

#include <google/protobuf/io/strtod.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <climits>
#include <cmath>

#include "support/error.h"

namespace kiln {

using google::protobuf::io::Tokenizer;

struct Tokens::State : google::protobuf::io::ErrorCollector {
  explicit State(std::string_view text) : stream(text.data(), static_cast<int>(text.size())) {}

  void AddError(int, int, const std::string& text) override {  // NOLINT(readability-identifier-naming)
    if (error.empty()) error = text;
  }

  google::protobuf::io::ArrayInputStream stream;
  Tokenizer tokenizer{&stream, this};
  std::string error;
};

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

Tokens::Tokens(std::string_view text, Comments comments) {
  if (text.size() >= INT_MAX) fail("a text cannot exceed 2 GiB");
  state_ = std::make_unique<State>(without_byte_order_mark(text));
  state_->tokenizer.set_comment_style(comments == kHashComments ? Tokenizer::SH_COMMENT_STYLE
                                                                : Tokenizer::CPP_COMMENT_STYLE);
  state_->tokenizer.set_allow_f_after_float(true);
  state_->tokenizer.set_require_space_after_number(false);
  advance();
}

Tokens::~Tokens() = default;

void Tokens::advance() {
  state_->tokenizer.Next();
  if (!state_->error.empty()) fail_here(state_->error);
}

const std::string& Tokens::peek() const { return state_->tokenizer.current().text; }

std::string Tokens::take() {
  std::string token = peek();
  if (token == kEnd) fail_here("it ends too soon");
  advance();
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (peek() != token) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) fail_here(cat("expected ", quote(token), ", not ", quote(peek())));
}

std::string Tokens::word() {
  if (peek() != kEnd && state_->tokenizer.current().type != Tokenizer::TYPE_IDENTIFIER)
    fail_here("expected a name, not " + quote(peek()));
  return take();
}

Datum Tokens::scalar() {
  const auto next_is = [&](Tokenizer::TokenType type) { return state_->tokenizer.current().type == type; };
  if (next_is(Tokenizer::TYPE_STRING)) {
    std::string text;
    while (next_is(Tokenizer::TYPE_STRING)) Tokenizer::ParseStringAppend(take(), &text);
    return text;
  }
  const int sign = accept("-") ? -1 : 1;
  if (std::uint64_t whole = 0; next_is(Tokenizer::TYPE_INTEGER) && Tokenizer::ParseInteger(peek(), INT64_MAX, &whole)) {
    advance();
    return sign * static_cast<std::int64_t>(whole);
  }
  if (next_is(Tokenizer::TYPE_INTEGER) || next_is(Tokenizer::TYPE_FLOAT))
    return sign * google::protobuf::io::NoLocaleStrtod(take().c_str(), nullptr);
  const std::string name = word();
  if (name == "inf" || name == "nan") return name == "inf" ? sign * HUGE_VAL : std::nan("");
  if (sign < 0) fail_here("expected a number, not " + quote(name));
  if (name == "true" || name == "True") return true;
  return name == "false" || name == "False" ? Datum(false) : Datum(name);
}

void Tokens::fail_here(const std::string& cause) const {
  const Tokenizer::Token& token = state_->tokenizer.current();
  fail("its text is damaged at line ", token.line + 1, ", column ", token.column + 1, ": ", cause);
}

}  // namespace kiln
