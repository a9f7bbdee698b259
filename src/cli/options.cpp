#include "cli/options.h"

#include <cctype>
#include <charconv>

#include "cli/numpy_files.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

/// The parts of `text` between separators, with spaces dropped. Empty text has none.
std::vector<std::string> split(const std::string& text, char separator) {
  if (text.empty()) return {};
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else if (c != ' ') {
      parts.back() += c;
    }
  }
  return parts;
}

bool is_bracketed(const std::string& text) { return text.starts_with('[') && text.ends_with(']'); }

/// The items of "a,b" or "[a,b]".
std::vector<std::string> list_items(const std::string& text) {
  return split(is_bracketed(text) ? text.substr(1, text.size() - 2) : text, ',');
}

bool is_list(const std::string& text) { return is_bracketed(text) || text.find(',') != std::string::npos; }

std::int64_t parse_extent(const std::string& text) {
  const auto size = parse_number<std::int64_t>(text);
  if (!size || *size < 0) fail(quote(text), " is not a size");
  return *size;
}

/// "1x3x224x224" or "batchx128". A symbol with an x in its name needs commas: "batch,max_length".
std::vector<ReadOptions::Extent> parse_shape(const std::string& text) {
  std::vector<ReadOptions::Extent> shape;
  for (const std::string& part : is_list(text) ? list_items(text) : split(text, 'x')) {
    if (part.empty()) fail(quote(text), " has an empty dimension", is_list(text) ? "" : kCommaHint);
    if (std::isalpha(static_cast<unsigned char>(part[0])) != 0 || part[0] == '_') {
      shape.emplace_back(part);
    } else {
      shape.emplace_back(parse_extent(part));
    }
  }
  return shape;
}

Ints parse_slices(const std::string& text) {
  Ints slices;
  for (const std::string& part : is_list(text) ? list_items(text) : split(text, 'x')) {
    const auto count = parse_number<std::int64_t>(part);
    if (!count) fail(quote(part), " is not a number of slices");
    slices.push_back(*count);
  }
  return slices;
}

/// A scalar, a list, or a file. Integers stay integers, so that large ones are exact.
Tensor parse_constant(const std::string& text) {
  if (text.ends_with(".npy")) {
    Array array = read_npy(text);
    if (array.is_untyped) fail(quote(text), " does not say what type its records have: save the numbers as float32");
    return {array.dtype, array.shape, std::move(array.bytes)};
  }
  std::vector<double> floats;
  std::vector<std::int64_t> integers;
  for (const std::string& item : is_list(text) ? list_items(text) : std::vector{text}) {
    const auto number = parse_number<double>(item);
    if (!number) fail(quote(item), " is not a number");
    floats.push_back(*number);
    if (const auto integer = parse_number<std::int64_t>(item)) integers.push_back(*integer);
  }
  const Ints shape = is_list(text) ? Ints{std::ssize(floats)} : Ints{};
  return integers.size() == floats.size() ? Tensor::of_integers(DType::kInt64, shape, integers)
                                          : Tensor::of_floats(DType::kFloat64, shape, floats);
}

template <typename Value>
std::map<std::string, Value> parse_each(const std::string& option, const std::vector<std::string>& uses,
                                        Value (*parse)(const std::string&)) {
  std::map<std::string, Value> values;
  for (const auto& [name, text] : parse_assignments(option, uses)) {
    try {
      values.emplace(name, parse(text));
    } catch (const Error& error) {
      throw error.within(cat(option, " ", quote(name)));
    }
  }
  return values;
}

}  // namespace

std::map<std::string, std::string> parse_assignments(const std::string& option, const std::vector<std::string>& uses) {
  std::map<std::string, std::string> assignments;
  for (const std::string& use : uses) {
    const std::size_t sign = use.rfind('=');
    if (sign == std::string::npos) fail(option, " takes NAME=VALUE, not ", quote(use));
    const std::string name = use.substr(0, sign);
    if (!assignments.emplace(name, use.substr(sign + 1)).second) fail(option, " names ", quote(name), " twice");
  }
  return assignments;
}

ReadOptions read_options_of(const Arguments& arguments) {
  return {.shapes = parse_each("--shape", arguments.shapes, parse_shape),
          .dimensions = parse_each("--dim", arguments.dimensions, parse_extent),
          .share_sizes = arguments.uses_random_inputs(),
          .weights = arguments.weights,
          .constants = parse_each("--const", arguments.constants, parse_constant),
          .signature = arguments.signature};
}

std::map<std::string, Ints> annotations_of(const Arguments& arguments) {
  std::vector<std::string> uses = arguments.shard;
  std::erase(uses, "auto");
  return parse_each("--shard", uses, parse_slices);
}

std::map<std::string, std::int64_t> expected_sizes_of(const Arguments& arguments) {
  return parse_each("--expect", arguments.expected_sizes, parse_extent);
}

}  // namespace kiln::cli
