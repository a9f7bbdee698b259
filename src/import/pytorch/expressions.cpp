#include "import/pytorch/expressions.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include "import/json.h"
#include "import/pytorch/numbers.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

/// Bounds the recursion, both of parsing and of walking the tree.
constexpr int kLongestExpression = 1000;

struct Infix {
  std::string_view symbol;
  std::string_view function;
  int binding;
};

/// Where one symbol begins with another, the longer is first.
constexpr Infix kInfixes[] = {
    {"or ", "or_", 1}, {"and ", "and_", 2}, {"==", "eq", 4},       {"!=", "ne", 4},     {"<=", "le", 4},
    {">=", "ge", 4},   {"<", "lt", 4},      {">", "gt", 4},        {"+", "add", 5},     {"-", "sub", 5},
    {"**", "pow", 8},  {"*", "mul", 6},     {"//", "floordiv", 6}, {"/", "truediv", 6}, {"%", "mod", 6},
};
constexpr int kNotBinding = 3;
constexpr int kSignBinding = 7;

/// What `calculate` calls a function of sympy's or Python's.
std::string function_named(const std::string& name) {
  static const std::map<std::string, std::string> kNames{
      {"Add", "add"},     {"Mul", "mul"},     {"Pow", "pow"},     {"FloorDiv", "floordiv"},
      {"Mod", "mod"},     {"Min", "sym_min"}, {"Max", "sym_max"}, {"min", "sym_min"},
      {"max", "sym_max"}, {"Integer", "pos"}, {"int", "sym_int"}, {"float", "sym_float"},
  };
  return kNames.contains(name) ? kNames.at(name) : name.substr(name.rfind('.') + 1);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Expression all() {
    Expression result = conditional();
    if (!rest_.empty()) refuse();
    return result;
  }

 private:
  [[noreturn]] void refuse() const { unsupported("cannot understand the expression ", quote(whole_)); }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse();
  }

  std::string take(std::size_t count) {
    const std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string take_through(char last) {
    if (rest_.find(last) == rest_.npos) refuse();
    return take(rest_.find(last) + 1);
  }

  std::string word() {
    const auto belongs = [](unsigned char letter) { return std::isalnum(letter) || letter == '_' || letter == '.'; };
    return take(std::ranges::find_if_not(rest_, belongs) - rest_.begin());
  }

  Expression conditional() {
    Expression value = binary(0);
    if (!accept("if ")) return value;
    Expression condition = binary(0);
    expect("else ");
    return {"sym_ite", {std::move(condition), std::move(value), conditional()}};
  }

  /// Takes the operators that bind more tightly than `binding`.
  Expression binary(int binding) {
    if (++operations_ > kLongestExpression) refuse();
    Expression left = operand();
    while (true) {
      skip_spaces();
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& each) { return rest_.starts_with(each.symbol); });
      if (infix == std::end(kInfixes) || infix->binding <= binding) return left;
      expect(infix->symbol);
      Expression joined{std::string(infix->function)};
      joined.operands.push_back(std::move(left));
      joined.operands.push_back(binary(infix->binding));
      left = std::move(joined);
    }
  }

  Expression operand() {
    if (accept("not ")) return {"sym_not", {binary(kNotBinding)}};
    if (accept("-")) return {"neg", {binary(kSignBinding)}};
    if (accept("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (accept("Symbol('")) {
      Expression symbol{word()};
      take_through(')');
      return symbol;
    }
    std::string name = word();
    if (name.empty()) refuse();
    if (name == "True" || name == "False") return {.number = name == "True"};
    if (name[0] >= '0' && name[0] <= '9') {
      if (name.ends_with('e')) name += take(1);  // the sign of an exponent
      return {.number = parse_json(name + word())};
    }
    return accept("(") ? call(name) : variable(name);
  }

  Expression call(const std::string& name) {
    Expression result{function_named(name), {conditional()}};
    while (accept(",")) result.operands.push_back(conditional());
    expect(")");
    return result;
  }

  Expression variable(std::string name) {
    while (rest_.starts_with('[') || rest_.starts_with("()") || rest_.starts_with('.')) {
      name += rest_[0] == '.' ? word() : take_through(rest_[0] == '[' ? ']' : ')');
    }
    return {name};
  }

  std::string_view whole_;
  std::string_view rest_;
  int operations_ = 0;
};

}  // namespace

Expression Expression::parse(std::string_view text) { return Parser(text).all(); }

std::string symbol_in(std::string_view text) {
  // Old versions write just the name.
  const bool is_plain = text.starts_with("Symbol('") || text.find_first_of("( *") == text.npos;
  return is_plain ? Expression::parse(text).name : "";
}

std::vector<std::string> Expression::variables() const {
  std::vector<std::string> names;
  if (operands.empty() && !name.empty()) names.push_back(name);
  for (const Expression& operand : operands) std::ranges::move(operand.variables(), std::back_inserter(names));
  return names;
}

Value Expression::evaluate(Graph& graph, Evaluator& evaluator,
                           const std::function<Value(const std::string&)>& variable) const {
  if (operands.empty()) return name.empty() ? number_as(graph, number, type_of_number(number)) : variable(name);
  Values values;
  for (const Expression& operand : operands) values.push_back(operand.evaluate(graph, evaluator, variable));
  return calculate(evaluator, name, values);
}

}  // namespace kiln::pytorch
