// Operators that run subgraphs, and those on variables.
#include <algorithm>

#include "import/control_flow.h"
#include "import/tflite/operators/operators.h"

namespace kiln::tflite {
namespace {

using namespace ops;

void append(Items& items, const Items& more) { items.insert(items.end(), more.begin(), more.end()); }

/// `choose`, for branches that may change variables.
Items choose_with_variables(Call& call, Draft& draft, Value condition, const Branch& yes, const Branch& no) {
  Variables& variables = call.translator().variables();
  const Items before = variables.carried();
  const auto with_variables = [&](const Branch& branch) {
    return [&](Draft& inner) {
      Items start = before;
      variables.take_carried(start);
      Items results = branch(inner);
      append(results, variables.carried());
      return results;
    };
  };
  Items results = choose(draft, condition, with_variables(yes), with_variables(no));
  variables.take_carried(results);
  return results;
}

/// The subgraph, on the inputs from `first` on.
Branch branch_of(Call& call, std::int64_t subgraph, std::size_t first = 1) {
  return [&call, subgraph, arguments = call.items_from(first)](Draft& draft) {
    call.translator().start_afresh(draft, subgraph);
    return call.translator().call(draft, subgraph, arguments);
  };
}

Items if_operator(Call& call) {
  return choose_with_variables(call, call.draft(), call.input(0), branch_of(call, call.option("then_subgraph")),
                               branch_of(call, call.option("else_subgraph")));
}

/// A number that is out of range picks the last branch.
Items case_operator(Call& call) {
  const Ints subgraphs = call.integers("subgraphs", Ints());
  if (subgraphs.empty()) fail("it has no branches");
  const Value number = call.input(0);
  const std::function<Items(Draft&, std::size_t)> from = [&](Draft& draft, std::size_t first) {
    const Branch branch = branch_of(call, subgraphs[first]);
    if (first + 1 == subgraphs.size()) return branch(draft);
    const Value is_it = equal(draft.local(number), scalar(draft.graph(), number.dtype(), first));
    return choose_with_variables(call, draft, is_it, branch, [&](Draft& inner) { return from(inner, first + 1); });
  };
  return from(call.draft(), 0);
}

/// Whether a body adds one to the integer at `position` of its arguments.
bool counts(const Subgraph& body, std::size_t position) {
  const auto is_one = [&](int index) {
    const Declared& tensor = body.tensors[index];
    return tensor.dtype == DType::kInt32 && tensor.bytes.size() == size_of(tensor.dtype) &&
           read_integer(tensor.dtype, tensor.bytes.data()) == 1;
  };
  const auto is_no_activation = [](const auto& option) { return option.first != "activation"; };
  return std::ranges::any_of(body.nodes, [&](const Node& node) {
    return node.operator_name == "ADD" && node.outputs == std::vector{body.outputs[position]} &&
           node.inputs.size() == 2 && node.inputs[0] == body.inputs[position] && node.inputs[1] != kAbsent &&
           is_one(node.inputs[1]) && std::ranges::all_of(node.options, is_no_activation);
  });
}

/// Puts dimensions in the place of counters. What a body slices by them then has sizes that are known to add up.
Items with_counters(Call& call, const Subgraph& body, Items arguments, Draft& draft, const Dim& iteration) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!counts(body, i) || call.input(i).dtype() != DType::kInt32) continue;
    const std::optional<Ints> first = call.evaluator().known_integers(call.input(i));
    if (!first || first->size() != 1) continue;
    const Value count = cast(dimension(draft.graph(), iteration + first->front()), DType::kInt32);
    arguments[i] = reshape(count, std::get<Value>(arguments[i].content).shape());
  }
  return arguments;
}

/// A body takes its weights and handles as arguments, and gives them back. Those are not carried, so they stay known.
Items while_operator(Call& call) {
  Translator& translator = call.translator();
  Variables& variables = translator.variables();
  const std::int64_t body = call.option("body_subgraph");
  const Subgraph& source = translator.subgraph(body);
  const Items initial = call.items_from(0);
  if (source.inputs.size() != initial.size() || source.outputs.size() != initial.size()) {
    fail("its body must take and give ", initial.size(), " tensors");
  }
  const auto changing = [&](const Items& all) {
    Items items;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (source.inputs[i] != source.outputs[i]) items.push_back(all[i]);
    }
    append(items, variables.carried());
    return items;
  };
  const auto completed = [&](Items items) {
    variables.take_carried(items);
    for (std::size_t i = 0; i < initial.size(); ++i) {
      if (source.inputs[i] == source.outputs[i]) items.insert(items.begin() + i, initial[i]);
    }
    return items;
  };
  const auto goes_on = [&](Draft& draft, const Items& all) {
    const Items answer = translator.call(draft, call.option("condition_subgraph"), all);
    if (answer.size() != 1) fail("its condition must have one output");
    return tensor_in(draft, answer[0]);
  };

  const auto iteration = [&](Draft& draft, const Dim& number, const Items& carried) {
    const Items next = translator.call(draft, body, with_counters(call, source, completed(carried), draft, number));
    const Value again = goes_on(draft, next);
    return Step{.carried = changing(next), .again = again};
  };
  for (const std::int64_t subgraph : {body, call.option("condition_subgraph")})
    translator.start_afresh(call.draft(), subgraph);
  const Value starts = goes_on(call.draft(), initial);
  return completed(iterate(call.draft(), {.condition = starts, .initial = changing(initial), .body = iteration}));
}

/// Its name and attributes are for a runtime that has a kernel of its own; its subgraph says what it computes.
Items composite(Call& call) {
  call.ignore({"name", "attributes", "attribute_format", "version"});
  return branch_of(call, call.option("subgraph"), 0)(call.draft());
}

Items call_once(Call& call) {
  call.translator().initialize(call.option("subgraph"));
  return {};
}

Value variable_handle(Call& call) {
  const std::string container = call.text("container", "");
  const std::string name = cat(container, container.empty() ? "" : "/", call.text("name", ""));
  return dimension(call.graph(), call.translator().variables().number_of(name));
}

std::string handled_variable(Call& call) {
  const std::optional<Ints> number = call.evaluator().known_integers(as_scalar(call.input(0)));
  if (!number) unsupported("its variable must be known when compiling");
  return call.translator().variables().name_of(number->front());
}

Value read_variable(Call& call) { return call.translator().variables().read(handled_variable(call), call.result()); }

Items assign_variable(Call& call) {
  const std::string name = handled_variable(call);
  call.translator().variables().write(name, call.input(1), call.operand(1));
  return {};
}

}  // namespace

Operators control_operators() {
  return {
      {"ASSIGN_VARIABLE", assign_variable}, {"CALL_ONCE", call_once},          {"IF", if_operator},
      {"READ_VARIABLE", read_variable},     {"STABLEHLO_CASE", case_operator}, {"STABLEHLO_COMPOSITE", composite},
      {"VAR_HANDLE", variable_handle},      {"WHILE", while_operator},
  };
}

}  // namespace kiln::tflite
