// Branches, loops, assertions, and the numbers that come from tensors and their shapes.
#include "import/control_flow.h"
#include "import/pytorch/numbers.h"
#include "import/pytorch/operators/operators.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

Items as_items(const Values& values) { return {values.begin(), values.end()}; }

Values joined_lists(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values list_at(Call& call, int position) {
  const Values values = call.optional_tensors(cat(position));
  return values.empty() ? values : call.tensors(cat(position));
}

Items branched(Call& call) {
  const Values operands = call.arguments_from(3);
  const auto branch = [&](std::size_t position) {
    return [&, position](Draft& draft) { return as_items(call.run_subgraph(position, draft, operands)); };
  };
  call.ignore({"1", "2"});
  return choose(call.draft(), call.tensor_as("0", DType::kBool), branch(1), branch(2));
}

Items looped(Call& call) {
  const Values initial = list_at(call, 2);
  const Values others = list_at(call, 3);
  const auto goes_on = [&](Draft& draft, const Values& carried) {
    const Values results = call.run_subgraph(0, draft, joined_lists(carried, others));
    if (results.size() != 1) fail("its condition must have one result");
    return results[0];
  };
  const auto body = [&](Draft& draft, const Dim&, const Items& carried) {
    const Values next = call.run_subgraph(1, draft, joined_lists(tensors_in(draft, carried), others));
    return Step{.carried = as_items(next), .again = goes_on(draft, next)};
  };
  return iterate(call.draft(),
                 {.condition = goes_on(call.draft(), initial), .initial = as_items(initial), .body = body});
}

/// Runs the subgraph on what is carried, an element of each sequence, and `others`. It stacks what is not carried.
Items over_sequences(Call& call, const Values& initial, const Values& sequences, const Values& others) {
  if (sequences.empty()) fail("it has no sequence");
  const auto body = [&](Draft& draft, const Dim& step, const Items& carried) {
    Values arguments = tensors_in(draft, carried);
    for (const Value& x : sequences) arguments.push_back(gather(draft.local(x), {dimension(draft.graph(), step)}));
    const Values results = call.run_subgraph(0, draft, joined_lists(arguments, others));
    const auto yields = results.begin() + std::min(initial.size(), results.size());
    return Step{Items(results.begin(), yields), Values(yields, results.end())};
  };
  return iterate(call.draft(), {.limit = sequences[0].dim(0), .initial = as_items(initial), .body = body});
}

Values asserted(Call& call) {
  const std::string message = cat("the model asserts ", quote(call.text("assert_msg", "that a tensor is not zero")));
  call.draft().require(as_scalar(call.tensor_as("self", DType::kBool)), {message});
  return {};
}

Values constrained(Call& call) {
  const Value x = call.tensor_as("size", DType::kInt64);
  const Message message{"a number is outside the range that the model asserts"};
  if (call.has("min")) call.draft().require(less_equal(call.tensor_as("min", DType::kInt64), x), message);
  if (call.has("max")) call.draft().require(less_equal(x, call.tensor_as("max", DType::kInt64)), message);
  return {};
}

/// Types cannot differ from those that were traced, and shapes are the user's to replace.
Values assumed(Call& call) {
  call.ignore({"a", "size", "stride", "type1", "type2"});
  return {};
}

Value only_element(Call& call) { return as_scalar(call.self()); }

Value offset_in_memory(Call& call) {
  return dimension(call.graph(), call.variable("self").address(Index(call.self().rank())));
}

Value stride_in_memory(Call& call) {
  Index index(call.self().rank());
  const Dim start = call.variable("self").address(index);
  index[normalize_axis(call.integer("dim"), std::ssize(index))] = 1;
  return dimension(call.graph(), call.variable("self").address(index) - start);
}

}  // namespace

Value python_function(Call& call) {
  const std::string& target = call.statement().target;
  return calculate(call.evaluator(), target.substr(target.rfind('.') + 1), call.arguments_from(0));
}

Operators control_operators() {
  return {
      {"_assert_async", asserted},
      {"_assert_scalar", asserted},
      {"_assert_tensor_metadata", assumed},
      {"_local_scalar_dense", only_element},
      {"higher_order.cond", branched},
      {"higher_order.map_impl",
       [](Call& call) { return over_sequences(call, {}, list_at(call, 1), list_at(call, 2)); }},
      {"higher_order.scan",
       [](Call& call) { return over_sequences(call, list_at(call, 1), list_at(call, 2), list_at(call, 3)); }},
      {"higher_order.while_loop", looped},
      {"item", only_element},
      {"promote_types", assumed},
      {"sym_constrain_range", constrained},
      {"sym_constrain_range_for_size", constrained},
      {"sym_numel", [](Call& call) { return dimension(call.graph(), product(call.parts("self").real.shape())); }},
      {"sym_size",
       [](Call& call) { return dimension(call.graph(), call.parts("self").real.dim(call.integer("dim"))); }},
      {"sym_storage_offset", offset_in_memory},
      {"sym_stride", stride_in_memory},
  };
}

}  // namespace kiln::pytorch
