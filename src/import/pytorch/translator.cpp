#include "import/pytorch/translator.h"

#include <algorithm>

#include "import/pytorch/expressions.h"
#include "import/pytorch/numbers.h"
#include "import/pytorch/operators/operators.h"
#include "ops/gradients.h"

namespace kiln::pytorch {
namespace {

bool is_subgraph(const std::pair<std::string, Datum>& argument) { return !argument.second["as_graph"].is_null(); }

bool disables_gradients(const Statement& statement) {
  if (statement.family != "higher_order.wrap_with_set_grad_enabled") return false;
  const Datum& is_enabled = statement.arguments.front().second["as_bool"];
  return !is_enabled.is_null() && !is_enabled.flag();
}

bool lie_alike(const Layout& a, const Layout& b) {
  if (a.sizes != b.sizes) return false;
  for (std::size_t axis = 0; axis < a.sizes.size(); ++axis) {
    if (a.sizes[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace

bool is_wrapper(const Statement& statement) {
  return statement.family == "higher_order.wrap_with_set_grad_enabled" ||
         statement.family == "higher_order.wrap_with_autocast" || statement.family == "higher_order.invoke_subgraph";
}

ElementType Translator::type_of(const std::string& name) const {
  if (body_.number_types.contains(name)) return {body_.number_types.at(name)};
  return element_type(body_.annotation(name).at("dtype").integer());
}

void Translator::define(const std::string& name, const Item& item) {
  const bool is_tensor = !body_.number_types.contains(name);
  const std::optional<Layout> layout = is_tensor ? Layout::of(body_.annotation(name)) : std::nullopt;
  define(name, Variable(item, layout && layout->offset == 0 ? layout->dense_order() : std::nullopt));
}

void Translator::define(const std::string& name, Variable variable) {
  first_values_.emplace(name, variable.read());
  variables_.emplace(name, std::move(variable));
}

Variable& Translator::find(const std::string& name) {
  if (variables_.contains(name)) return variables_.at(name);
  if (blocked_.contains(name)) throw Blocked();
  if (left_out_.contains(name))
    unsupported("the result ", quote(name), " of ", quote(left_out_.at(name)), " is not supported");
  fail("the model has no tensor named ", quote(name));
}

const Item& Translator::first_value(const std::string& name) {
  find(name);
  return first_values_.at(name);
}

Value Translator::read(const Datum& argument) {
  const Names names = names_in(argument);
  if (!names.empty()) return real_tensor(find(names[0]).read());
  const Datum& content = alternative(argument).second;
  return content.is(Datum::Kind::kFields) ? read(content) : number_as(draft_.graph(), content, type_of_number(content));
}

void Translator::translate(const Statement& statement) {
  try {
    draft_.graph().set_origins({statement.name});
    is_wrapper(statement) ? inline_subgraph(statement) : convert(statement);
    return;
  } catch (const Blocked&) {
    if (!is_wrapper(statement) && !is_known(statement))
      refusals_.add(statement.name, statement.target, unknown_operator());
  } catch (const Error& error) {
    refusals_.add(statement.name, statement.target, error);
  }
  for (const std::string& name : statement.result_names()) blocked_.insert(name);
}

void Translator::convert(const Statement& statement) {
  if (!is_known(statement)) throw unknown_operator();
  Call call(*this, statement);
  const Operator& definition = operator_for(call);
  const Items results = definition.convert(call);
  const Names names = statement.result_names();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    if (i < results.size() && results[i]) {
      define_result(call, definition, names[i], conformed(names[i], results[i]));
    } else {
      left_out_[names[i]] = statement.target;
    }
  }
  call.expect_all_read();
  if (!call.has_lost_track()) return;
  for (const Names& each : {statement.operand_names(), names}) {
    for (const std::string& name : each) find(name).storage().has_strangers = true;
  }
}

Item Translator::conformed(const std::string& name, const Item& item) {
  const auto [dtype, wants_complex] = type_of(name);
  if (wants_complex != is_complex(item)) unsupported("it is not supported on complex numbers");
  if (wants_complex) {
    const Values& parts = std::get<List>(item.content).tensors;
    const Shape shape = ops::broadcast_shapes(parts[0].shape(), parts[1].shape());
    const auto part = [&](int i) { return ops::broadcast_to(ops::cast(parts[i], type_of(name).dtype), shape); };
    return List{dtype, {part(0), part(1)}};
  }
  const Value x = ops::cast(std::get<Value>(item.content), dtype);
  const Datum& expression = body_.annotation(name)["as_expr"]["expr_str"];
  if (dtype != DType::kInt64 || !expression.is(Datum::Kind::kText) || draft_.evaluator().known_dims(x)) return x;
  // A number that comes from data becomes one symbol, if it is a size, so that all its uses agree.
  const Datum& least = ranges_[symbol_in(expression.text())]["min_val"];
  return !least.is_null() && least.integer() >= 0 ? ops::dimension(x.graph(), ops::bind(x, "size")) : x;
}

bool Translator::shares_memory(Call& call, const Operator& definition, const std::string& name, Value result) {
  if (definition.sharing == Sharing::kNever || definition.sharing == Sharing::kAlways) {
    return definition.sharing == Sharing::kAlways;
  }
  if (definition.sharing == Sharing::kIfUnchanged && (call.flag("copy") || result != call.self())) return false;
  const Datum& given = call.annotation("self");
  const std::optional<Layout> before = Layout::of(given);
  const std::optional<Layout> after = Layout::of(body_.annotation(name));
  if (!before || !after) {
    call.lose_track_of_views();
    return false;
  }
  // A copy is contiguous, and a view is so only if its operand is.
  if (definition.sharing == Sharing::kIfStridesAllow) return before->is_contiguous() || !after->is_contiguous();
  return lie_alike(*before, *after) &&
         to_string(given["device"]["type"]) == to_string(body_.annotation(name)["device"]["type"]);
}

void Translator::define_result(Call& call, const Operator& definition, const std::string& name, const Item& item) {
  const bool is_in_place = call.statement().is_in_place && call.statement().family != "detach";
  // As dropout_ is, outside training.
  const bool is_idle = definition.sharing == Sharing::kIfUnchanged && real_tensor(item) == call.self();
  if (call.has("out") || (is_in_place && definition.sharing != Sharing::kAlways && !is_idle)) {
    if (is_complex(item)) unsupported("it writes to a complex tensor; use the form that does not work in place");
    Variable& written = call.variable(call.has("out") ? "out" : "self");
    if (call.has("out") && real_tensor(written.read()).shape() == Shape{0}) return define(name, item);
    written.write(std::get<Value>(item.content));
    return define(name, written);
  }
  if (is_complex(item) || !shares_memory(call, definition, name, std::get<Value>(item.content)))
    return define(name, item);
  Variable& source = call.variable("self");
  const Variable view = source.view(std::get<Value>(item.content));
  // An operator such as unsqueeze_ changes its operand's shape, and not its elements.
  if (is_in_place) source = view;
  define(name, view);
}

std::vector<Variable> Translator::run(const std::vector<Variable>& arguments) {
  if (arguments.size() != body_.inputs.size()) {
    fail("its subgraph takes ", body_.inputs.size(), " arguments, not ", arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for (const std::string& name : names_in(body_.inputs[i])) define(name, arguments[i]);
  }
  for (const Statement& statement : body_.statements) translate(statement);
  std::vector<Variable> results;
  for (const Datum& output : body_.outputs) {
    const Names names = names_in(output);
    results.push_back(names.empty() ? Variable(read(output)) : find(names[0]));
  }
  return results;
}

void Translator::inline_subgraph(const Statement& statement) {
  auto argument = std::ranges::find_if(statement.arguments, is_subgraph);
  if (argument == statement.arguments.end()) fail("it has no subgraph");
  const Body body(argument->second.at("as_graph").at("graph"));
  std::vector<Variable> arguments;
  while (++argument != statement.arguments.end()) {
    if (!argument->second["as_string"].is_null()) continue;  // the name of the subgraph
    const Names names = names_in(argument->second);
    if (names.empty()) arguments.emplace_back(read(argument->second));
    for (const std::string& name : names) arguments.push_back(find(name));
  }
  std::vector<Variable> results = Translator(draft_, body, ranges_, refusals_).run(arguments);
  for (Variable& result : results) {
    if (disables_gradients(statement) && !is_complex(result.read()))
      result = result.view(ops::stop_gradient(real_tensor(result.read())));
  }
  const Names names = statement.result_names();
  for (std::size_t i = 0; i < std::min(names.size(), results.size()); ++i) define(names[i], results[i]);
}

Values Translator::run_region(const Body& body, Draft& draft, const Values& arguments) const {
  std::vector<Variable> variables;
  for (const Value& x : arguments) {
    // A write would have to leave the region.
    variables.emplace_back(draft.local(x)).storage().has_strangers = true;
  }
  Values results;
  for (Variable& result : Translator(draft, body, ranges_, refusals_).run(variables)) {
    results.push_back(real_tensor(result.read()));
  }
  return results;
}

}  // namespace kiln::pytorch
