#include "ops/einsum.h"

#include <algorithm>
#include <map>

#include "ops/reductions.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::int64_t kLetterCount = 52;

/// A letter for each axis.
struct Equation {
  std::vector<std::string> operands;
  std::string result;
};

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

/// Those of `labels` that are in `wanted`, each once.
std::string among(std::string_view labels, std::string_view wanted) {
  std::string kept;
  for (const char label : labels) {
    if (has(wanted, label) && !has(kept, label)) kept += label;
  }
  return kept;
}

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> terms(1);
  for (const char c : text) {
    if (c == ',') {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  return terms;
}

/// The letters that occur once, in order.
std::string implicit_result(const std::string& left) {
  std::string labels = among(letters(0, kLetterCount), left);
  std::erase_if(labels, [&](char label) { return std::ranges::count(left, label) > 1; });
  std::ranges::sort(labels);
  return cat(kEllipsis, labels);
}

/// Gives the axes of each ellipsis letters that the text does not use.
Equation parse_equation(std::string text, const Values& operands) {
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  Equation equation{split_at_commas(text.substr(0, arrow)),
                    arrow == std::string::npos ? implicit_result(text) : text.substr(arrow + 2)};
  if (equation.operands.size() != operands.size()) fail(quote(text), " does not suit ", operands.size(), " operands");
  const std::string alphabet = letters(0, kLetterCount);
  std::string spare = alphabet;
  std::erase_if(spare, [&](char label) { return has(text, label); });

  std::size_t widest = 0;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    std::string& labels = equation.operands[i];
    const std::size_t ellipsis = labels.find(kEllipsis);
    const std::size_t width = operands[i].rank() + kEllipsis.size() - labels.size();
    if (ellipsis != std::string::npos && width <= spare.size()) {
      labels.replace(ellipsis, kEllipsis.size(), spare.substr(spare.size() - width));
      widest = std::max(widest, width);
    }
    if (labels.size() != operands[i].rank() || labels.find_first_not_of(alphabet) != std::string::npos) {
      fail(quote(text), " does not suit operand ", i, ", of ", operands[i].shape());
    }
  }
  if (const std::size_t ellipsis = equation.result.find(kEllipsis); ellipsis != std::string::npos) {
    equation.result.replace(ellipsis, kEllipsis.size(), spare.substr(spare.size() - widest));
  }
  if (among(equation.result, join(equation.operands, "")) != equation.result) {
    fail("each letter of the result of ", quote(text), " must be there once, and be in an operand");
  }
  return equation;
}

Values broadcast_by_letter(Values operands, const std::vector<std::string>& labels) {
  std::map<char, Shape> extents;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    for (std::int64_t axis = 0; axis < operands[i].rank(); ++axis) {
      Shape& extent = extents[labels[i][axis]];
      extent = broadcast_shapes(extent, {operands[i].dim(axis)});
    }
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Shape shape;
    for (const char label : labels[i]) shape.push_back(extents[label][0]);
    operands[i] = broadcast_to(operands[i], shape);
  }
  return operands;
}

}  // namespace

Value einsum(std::string_view equation, const Values& operands) {
  const auto [labels, result] = parse_equation(std::string(equation), operands);
  const Values factors = broadcast_by_letter(operands, labels);
  if (factors.size() == 1) return contract(factors[0], scalar_like(factors[0], 1), {labels[0], "", result});

  Value total = factors[0];
  std::string held = labels[0];
  for (std::size_t i = 1; i < factors.size(); ++i) {
    const std::string later = join(std::span(labels).subspan(i + 1), "");
    const std::string kept = i + 1 == factors.size() ? result : among(held + labels[i], later + result);
    total = contract(total, factors[i], {held, labels[i], kept});
    held = kept;
  }
  return total;
}

}  // namespace kiln::ops
