#include "import/protobuf_text.h"

#include <algorithm>
#include <map>

#include "import/tokens.h"
#include "ir/limits.h"
#include "support/error.h"

namespace kiln {
namespace {

Datum::Fields parse_fields(Tokens& tokens, int depth, std::string_view end);

Datum parse_value(Tokens& tokens, int depth) {
  if (depth > kDeepestNesting) tokens.fail_here("messages nest too deep");
  if (tokens.accept("{")) return parse_fields(tokens, depth + 1, "}");
  if (tokens.accept("<")) return parse_fields(tokens, depth + 1, ">");
  return tokens.scalar();
}

Datum::Fields parse_fields(Tokens& tokens, int depth, std::string_view end) {
  std::map<std::string, Datum::List> values;
  while (!tokens.accept(end)) {
    Datum::List& own = values[tokens.word()];
    tokens.accept(":");
    if (tokens.accept("[")) {
      for (; !tokens.accept("]"); tokens.accept(",")) own.push_back(parse_value(tokens, depth));
    } else {
      own.push_back(parse_value(tokens, depth));
    }
    if (!tokens.accept(",")) tokens.accept(";");
  }
  Datum::Fields fields;
  for (auto& [name, own] : values) fields.emplace_back(name, own.size() == 1 ? own[0] : Datum(std::move(own)));
  return fields;
}

}  // namespace

bool starts_with_field(std::string_view text, std::initializer_list<std::string_view> fields) try {
  constexpr int kLongestPreamble = 1 << 16;
  Tokens tokens(text.substr(0, kLongestPreamble), Tokens::kHashComments);
  return std::ranges::count(fields, tokens.word()) > 0 &&
         (tokens.accept("{") || tokens.accept(":") || tokens.accept("<"));
} catch (const Error&) {
  return false;
}

bool has_field(std::string_view text, std::initializer_list<std::string_view> fields, int depth) try {
  Tokens tokens(text, Tokens::kHashComments);
  while (depth != 0 || std::ranges::count(fields, tokens.peek()) == 0) {
    const std::string token = tokens.take();
    depth += (token == "}" || token == ">") - (token == "{" || token == "<");
  }
  return true;
} catch (const Error&) {
  return false;
}

Datum parse_text_protobuf(std::string_view text) {
  Tokens tokens(text, Tokens::kHashComments);
  return parse_fields(tokens, 0, Tokens::kEnd);
}

}  // namespace kiln
