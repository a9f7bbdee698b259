#include "ir/parser.h"

#include <cctype>
#include <map>

#include "ir/limits.h"
#include "ir/scanner.h"
#include "ir/verifier.h"
#include "support/error.h"

namespace kiln {
namespace {

class Parser {
 public:
  Parser(Scanner& scanner, const Op* (*find_op)(std::string_view), Graph graph, int depth)
      : in_(scanner), find_op_(find_op), graph_(std::move(graph)), depth_(depth) {}

  Graph graph() && {
    in_.expect("graph");
    list("(", ")", [&] { input(); });
    in_.expect("{");
    while (!in_.accept("return")) node();
    separated_until("}", [&] { output(); });
    return std::move(graph_);
  }

 private:
  void separated_until(std::string_view close, const std::function<void()>& item) {
    if (in_.accept(close)) return;
    if (++depth_ > kDeepestNesting) fail("brackets are nested too deeply");
    do item();
    while (in_.accept(","));
    --depth_;
    in_.expect(close);
  }

  void list(std::string_view open, std::string_view close, const std::function<void()>& item) {
    in_.expect(open);
    separated_until(close, item);
  }

  bool at_digit() { return std::isdigit(static_cast<unsigned char>(in_.peek())); }

  /// A number as it is, and a name in quotes: a model may well call an input "0".
  std::string value_name() {
    in_.expect("%");
    return at_digit() ? in_.name() : quote(in_.name());
  }

  Value value() {
    const std::string name = value_name();
    if (!values_.contains(name)) fail("the value ", name, " is not defined");
    return values_.at(name);
  }

  void define(const std::string& name, Value value) {
    if (!values_.emplace(name, value).second) fail("the value ", name, " is defined twice");
  }

  void input() {
    in_.expect("%");
    const bool numbered = at_digit();
    const std::string name = in_.name();
    in_.expect(":");
    define(numbered ? name : quote(name), graph_.add_input(numbered ? "" : name, type()));
  }

  void output() {
    std::string name;
    if (in_.peek() != '%') {
      name = in_.name();
      in_.expect("=");
    }
    const Value result = value();
    std::optional<int> alias;
    if (in_.accept("into")) {
      const Value input = value();
      if (!input->is(Primitive::kParameter)) fail("the output ", quote(name), " can only go into an input");
      alias = input->id;
    }
    graph_.add_output(name, result, alias);
  }

  void node() {
    std::vector<std::string> names;
    std::vector<Type> declared;
    if (in_.peek() == '%') {
      separated_until("=", [&] {
        names.push_back(value_name());
        if (in_.accept(":")) declared.push_back(type());
      });
    }
    const std::string name = in_.name();
    const Op* op = find_op_(name);
    if (!op) fail("there is no op ", quote(name));
    Values operands;
    if (in_.peek() == '(') list("(", ")", [&] { operands.push_back(value()); });
    const Attributes given = attributes();
    graph_.set_origins(origins());

    const Node& node = graph_.add(*op, operands, given, declared);
    if (node.types.size() != names.size()) fail(name, " has ", node.types.size(), " results, not ", names.size());
    if (!declared.empty() && declared != *node.types) fail(name, " gives ", *node.types, ", not ", declared);
    for (int index = 0; index < names.size(); ++index) define(names[index], node.result(index));
  }

  Origins origins() {
    Origins origins;
    if (!in_.accept("from")) return origins;
    do origins.insert(in_.quoted());
    while (in_.accept(","));
    return origins;
  }

  Attributes attributes() {
    Attributes attributes;
    if (in_.peek() != '{') return attributes;
    list("{", "}", [&] {
      const std::string name = in_.name();
      in_.expect("=");
      attributes.set(name, attribute());
    });
    return attributes;
  }

  Attribute attribute() {
    if (in_.peek() == '"') return in_.quoted();
    if (in_.peek() == '[') return dims();
    if (in_.at_float()) return in_.real();
    if (in_.peek_word() == "graph") {
      return std::make_shared<const Graph>(Parser(in_, find_op_, graph_.sibling(), depth_).graph());
    }
    if (!parse_dtype(in_.peek_word())) return sum();
    const DType element = dtype();
    if (in_.peek() != '[') return element;
    const Ints shape = to_ints(dims());
    if (is_float(element)) return Tensor::of_floats(element, shape, elements(shape, &Scanner::real));
    return Tensor::of_integers(element, shape, elements(shape, &Scanner::integer));
  }

  template <typename Number>
  std::vector<Number> elements(const Ints& shape, Number (Scanner::*read)()) {
    constexpr std::int64_t kLargestFill = 1 << 26;
    std::vector<Number> values;
    list("[", "]", [&] { values.push_back((in_.*read)()); });
    const std::int64_t size = product(to_shape(shape)).value();
    if (values.size() == 1 && size >= 0 && size <= kLargestFill) values.resize(size, Number(values[0]));
    return values;
  }

  DType dtype() {
    const std::optional<DType> dtype = parse_dtype(in_.peek_word());
    if (!dtype) in_.expected("an element type");
    in_.name();
    return *dtype;
  }

  Type type() { return {dtype(), dims()}; }

  Shape dims(std::string_view open = "[", std::string_view close = "]") {
    Shape dims;
    list(open, close, [&] { dims.push_back(sum()); });
    return dims;
  }

  Dim sum() {
    Dim total = term(in_.accept("-") ? -1 : 1);
    while (in_.peek() == '+' || in_.peek() == '-') {
      const int sign = in_.peek() == '+' ? 1 : -1;
      in_.expect(sign > 0 ? "+" : "-");
      total = total + term(sign);
    }
    return total;
  }

  Dim term(int sign) {
    // The least integer is the only one whose digits do not fit without their sign.
    Dim total = sign < 0 && in_.accept("9223372036854775808") ? Dim(INT64_MIN) : factor() * sign;
    while (in_.accept("*")) total = total * factor();
    return total;
  }

  Dim factor() {
    using Binary = Dim (*)(const Dim&, const Dim&);
    static const std::map<std::string, Binary> functions{{"div", floor_div}, {"min", min}, {"max", max}};
    if (at_digit()) return in_.integer();
    if (in_.accept("$")) return Dim::symbol(in_.quoted());
    const std::string name = in_.name();
    if (!functions.contains(name)) return Dim::symbol(name);
    const Shape operands = dims("(", ")");
    if (operands.size() != 2) fail(name, " takes 2 operands, not ", operands.size());
    return functions.at(name)(operands[0], operands[1]);
  }

  Scanner& in_;
  const Op* (*find_op_)(std::string_view);
  Graph graph_;
  int depth_;
  std::map<std::string, Value> values_;
};

}  // namespace

Graph parse_graph(std::string_view text, const Op* (*find_op)(std::string_view)) {
  Scanner scanner(text);
  Graph graph;
  try {
    graph = Parser(scanner, find_op, Graph(), 0).graph();
    if (scanner.peek()) scanner.expected("the end");
  } catch (const Error& error) {
    throw error.within(cat("line ", scanner.line()));
  }
  verify(graph);
  return graph;
}

}  // namespace kiln
