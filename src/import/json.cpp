#include "import/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/error.h"

namespace kiln {
namespace {

using Json = nlohmann::ordered_json;

/// Bounds the recursion of all that walks a document. A model's nesting takes a few levels for each of its own.
constexpr int kDeepestJson = 500;

/// JSON has no way to write these, so each is passed through the parser as a string that begins with a null character.
constexpr std::pair<std::string_view, double> kPythonWords[] = {
    {"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};

std::string with_words_quoted(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    const auto starts = [&](const auto& word) { return text.starts_with(word.first); };
    const auto* word = in_string ? std::end(kPythonWords) : std::ranges::find_if(kPythonWords, starts);
    if (word != std::end(kPythonWords)) {
      result += cat(R"("\u0000)", word->first, "\"");
      text.remove_prefix(word->first.size());
      continue;
    }
    const std::string_view taken = text.substr(0, text[0] == '\\' ? 2 : 1);
    in_string ^= taken == "\"";
    result += taken;
    text.remove_prefix(taken.size());
  }
  return result;
}

Datum word_or_text(const std::string& text) {
  for (const auto& [word, number] : kPythonWords) {
    if (text.starts_with('\0') && text.substr(1) == word) return number;
  }
  return text;
}

Datum datum_of(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return word_or_text(json.get_ref<const std::string&>());
  if (json.is_array()) {
    Datum::List list;
    for (const Json& item : json) list.push_back(datum_of(item));
    return list;
  }
  if (!json.is_object()) return {};
  Datum::Fields fields;
  for (const auto& field : json.items()) fields.emplace_back(field.key(), datum_of(field.value()));
  return fields;
}

}  // namespace

Datum parse_json(std::string_view text) try {
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestJson) fail("its JSON nests more than ", kDeepestJson, " deep");
    return true;
  };
  return datum_of(Json::parse(with_words_quoted(text), limit_depth, true, true));
} catch (const Json::parse_error& error) {
  fail("its JSON is truncated or damaged, near byte ", error.byte);
} catch (const Json::out_of_range&) {
  fail("its JSON has a number that is out of range");
}

}  // namespace kiln
