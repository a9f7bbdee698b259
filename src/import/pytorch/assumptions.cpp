#include "import/pytorch/assumptions.h"

#include <algorithm>

#include "import/pytorch/expressions.h"
#include "ops/ops.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

/// The tracer takes every symbol to be at least this, and its graph then serves the smaller sizes too.
constexpr std::int64_t kLeastTraced = 2;

/// A symbolic size of an input, and what it is now.
struct Size {
  std::string input;
  std::size_t axis;
  Expression declared;
  Dim actual;
};

/// Of the sizes that a symbol stands for, a constant gives the best code, and next the extent of a tensor.
int simplicity(const Dim& size) { return size.is_constant() ? 2 : size.atom() != nullptr; }

class Symbols {
 public:
  Symbols(Draft& draft, const std::vector<Size>& sizes) : draft_(draft) {
    for (const Size& size : sizes) {
      const std::string& name = size.declared.name;
      if (name.empty() || !size.declared.operands.empty()) continue;
      if (!values_.contains(name) || simplicity(size.actual) > simplicity(values_.at(name)))
        values_[name] = size.actual;
    }
    // The only other sizes that can be exported are a multiple of a symbol plus a constant.
    for (const Size& size : sizes) {
      const Names names = size.declared.variables();
      if (names.size() != 1 || values_.contains(names[0])) continue;
      const Dim base = value_where(size.declared, names[0], 0);
      values_[names[0]] = floor_div(size.actual - base, max(value_where(size.declared, names[0], 1) - base, 1));
    }
  }

  const std::map<std::string, Dim>& values() const { return values_; }

  Dim value_of(const Expression& expression) {
    const Value x = expression.evaluate(draft_.graph(), draft_.evaluator(), [&](const std::string& name) {
      if (!values_.contains(name)) unsupported("no input's shape gives the symbol ", quote(name));
      return dimension(draft_.graph(), values_.at(name));
    });
    return draft_.evaluator().offsets(cast(x, DType::kInt64))[0];
  }

 private:
  Dim value_where(const Expression& expression, const std::string& symbol, int value) {
    values_[symbol] = value;
    return value_of(expression);
  }

  Draft& draft_;
  std::map<std::string, Dim> values_;
};

std::vector<Size> symbolic_sizes(Draft& draft, const std::map<std::string, Given>& inputs) {
  std::vector<Size> sizes;
  for (const auto& [name, input] : inputs) {
    if (input.is_number ? input.value.type() != Type{DType::kInt64, {}} : input.value.rank() != input.declared.size())
      continue;
    draft.graph().set_origins({name});
    const Shape actual = input.is_number ? draft.evaluator().offsets(input.value) : input.value.shape();
    for (std::size_t axis = 0; axis < actual.size(); ++axis) {
      if (const Datum& fixed = input.declared[axis]["as_int"]; input.is_number && !fixed.is_null()) {
        sizes.push_back({name, axis, {.number = fixed}, actual[axis]});
      }
      const Datum& text = input.declared[axis]["as_expr"]["expr_str"];
      if (text.is_null()) continue;
      Expression declared = Expression::parse(text.text());
      if (input.is_number || !declared.variables().empty())
        sizes.push_back({name, axis, std::move(declared), actual[axis]});
    }
  }
  return sizes;
}

void check_range(Graph& graph, const std::string& symbol, const Dim& value, const Datum& range) {
  const std::string subject = cat("the model was exported for ", quote(symbol), " of at ");
  if (const Datum& least = range["min_val"]; !least.is_null() && least.integer() > kLeastTraced) {
    require(graph, min(value - least.integer(), 0), {cat(subject, "least ", least.integer(), ", not "), value});
  }
  if (const Datum& most = range["max_val"]; !most.is_null() && most.integer() < kLargestSymbol) {
    require(graph, max(value - most.integer(), 0), {cat(subject, "most ", most.integer(), ", not "), value});
  }
}

/// A guard spells one path in several ways, as `L['x']['y']`, `L['x'].y` or `L['x_y']`. This is "L_x_y" for all.
std::string spelled_plainly(std::string text) {
  std::erase_if(text, [](char letter) { return letter == '\'' || letter == ']'; });
  std::ranges::replace_if(text, [](char letter) { return letter == '[' || letter == '.'; }, '_');
  return text;
}

/// Such a guard only records that the tracer saw no reason to broadcast or to call a tensor contiguous.
bool only_excludes_one(const Expression& guard) {
  return guard.name == "ne" && guard.operands.size() == 2 &&
         std::ranges::any_of(guard.operands, [](const Expression& side) { return to_string(side.number) == "1"; });
}

void check_guards(Draft& draft, const Datum& guards, const std::map<std::string, Given>& inputs) {
  std::map<std::string, Value> known;
  for (const auto& [name, input] : inputs) {
    const std::string path = spelled_plainly("L_" + join(input.path, "_"));
    if (input.is_number) known[path] = input.value;
    for (std::int64_t axis = 0; input.value.rank() == input.declared.size() && axis < input.value.rank(); ++axis) {
      known[cat(path, "_size()_", axis)] = dimension(draft.graph(), input.value.dim(axis));
    }
  }
  for (const std::string& text : guards.texts()) {
    const Expression guard = Expression::parse(text);
    // What is not known is a stride, which decides no result here, or an input that has been cut off.
    const auto is_known = [&](const std::string& name) { return known.contains(spelled_plainly(name)); };
    if (only_excludes_one(guard) || !std::ranges::all_of(guard.variables(), is_known)) continue;
    const Value holds = guard.evaluate(draft.graph(), draft.evaluator(),
                                       [&](const std::string& name) { return known.at(spelled_plainly(name)); });
    draft.require(cast(holds, DType::kBool), {cat("the model was exported for shapes where ", quote(text))});
  }
}

}  // namespace

void check_assumptions(Draft& draft, const Datum& program, std::map<std::string, Given>& inputs) {
  Graph& graph = draft.graph();
  const std::vector<Size> sizes = symbolic_sizes(draft, inputs);
  Symbols symbols(draft, sizes);
  for (const Size& size : sizes) {
    graph.set_origins({size.input});
    Given& input = inputs.at(size.input);
    const Dim expected = symbols.value_of(size.declared);
    require(graph, size.actual - expected,
            {cat("for these inputs the model needs axis ", size.axis, " of ", quote(size.input), " to be "), expected,
             ", not ", size.actual});
    input.value = input.is_number ? dimension(graph, expected) : slice_axis(input.value, size.axis, 0, expected);
  }
  graph.set_origins({});
  for (const auto& [symbol, value] : symbols.values())
    check_range(graph, symbol, value, program["range_constraints"][symbol]);
  if (!program["guards_code"].is_null()) check_guards(draft, program["guards_code"], inputs);
}

}  // namespace kiln::pytorch
