// A model.mlir. Its operations are in MLIR's generic form, and its types are not needed.
#include <algorithm>
#include <bit>

#include "import/oneflow/operations.h"
#include "import/tokens.h"
#include "ir/limits.h"

namespace kiln::oneflow {
namespace {

using namespace network;

/// After its percent sign. `%0#1` is the second result of `%0:2`.
std::string value_name(Tokens& tokens) {
  const std::string name = tokens.take();
  const std::string result = tokens.accept("#") ? tokens.take() : "0";
  return cat("%", name, result == "0" ? "" : "#" + result);
}

/// Up to the comma or the bracket that ends the value that it is in.
void skip_rest(Tokens& tokens) {
  constexpr std::string_view kOpening = "([{<";
  constexpr std::string_view kClosing = ")]}>";
  for (int depth = 0; depth > 0 || (tokens.peek() != "," && tokens.peek() != "]" && tokens.peek() != "}");) {
    const std::string token = tokens.take();
    if (token == "-") tokens.accept(">");
    depth += (kOpening.find(token) != std::string_view::npos) - (kClosing.find(token) != std::string_view::npos);
  }
}

/// Null for what only OneFlow's own dialect can say.
Datum parse_value(Tokens& tokens, int depth = 0) {
  if (depth > kDeepestNesting) tokens.fail_here("attributes nest too deep");
  Datum value;
  const bool is_bits = tokens.peek().starts_with("0x");
  if (tokens.accept("[")) {
    Datum::List items;
    for (; !tokens.accept("]"); tokens.accept(",")) items.push_back(parse_value(tokens, depth + 1));
    value = items;
  } else if (tokens.peek() != "#" && tokens.peek() != "dense" && tokens.peek() != "array") {
    value = tokens.scalar();
  }
  // A float that is not finite is written as its bits.
  if (tokens.accept(":") && is_bits) {
    const auto bits = static_cast<std::uint64_t>(value.integer());
    value =
        tokens.peek() == "f32" ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  }
  skip_rest(tokens);
  return value;
}

Layer parse_operation(Tokens& tokens, const Names& results) {
  const std::string type = tokens.scalar().text();
  Layer layer{results[0], type.substr(type.find('.') + 1), {}, results};
  for (tokens.expect("("); !tokens.accept(")"); tokens.accept(",")) {
    tokens.expect("%");
    layer.inputs.push_back(value_name(tokens));
  }
  for (tokens.expect("{"); !tokens.accept("}"); tokens.accept(",")) {
    const std::string name = tokens.word();
    const Datum value = tokens.accept("=") ? parse_value(tokens) : true;
    if (name == "op_name") layer.name = value.text();
    layer.attributes.emplace_back(name, value);
  }
  return layer;
}

}  // namespace

bool is_mlir(std::string_view text) try {
  constexpr int kLongestPreamble = 1 << 16;
  text = text.substr(0, kLongestPreamble);
  return Tokens(text, Tokens::kSlashComments).peek() == "module" && text.find("oneflow.job") != std::string_view::npos;
} catch (const Error&) {
  return false;
}

Operations read_mlir(std::string_view text) {
  constexpr std::int64_t kMostResults = 1 << 12;
  Operations operations;
  Tokens tokens(text, Tokens::kSlashComments);
  // The job ends with the only word "return", and a text without one fails as cut short.
  while (!tokens.accept("return")) {
    Names results;
    for (; tokens.accept("%"); tokens.accept(",")) {
      const std::string name = results.emplace_back(value_name(tokens));
      const Datum count = tokens.accept(":") ? tokens.scalar() : Datum();
      for (int i = 1; count.is(Datum::Kind::kInteger) && i < std::min(count.integer(), kMostResults); ++i)
        results.push_back(cat(name, "#", i));
    }
    if (tokens.take() == "=" && !results.empty()) operations.push_back(parse_operation(tokens, results));
  }
  return operations;
}

}  // namespace kiln::oneflow
