// Operators that pass values on, or run blocks.
#include <algorithm>

#include "import/control_flow.h"
#include "import/paddle/operators/operators.h"

namespace kiln::paddle {
namespace {

using namespace ops;

Items pass_on(Call& call) {
  call.ignore("dst_place_type");
  return {call.item(0)};
}

Value print_nothing(Call& call) {
  for (const auto& [name, value] : call.operation().attributes) call.ignore(name);
  return call.input(0);
}

Values separate(Call& call) {
  const Values tensors = call.tensors(0);
  const std::size_t count = call.operation().outputs.size();
  if (tensors.size() != count) fail("it gives ", tensors.size(), " tensors, but has ", count, " outputs");
  return tensors;
}

Value pick(Call& call) {
  const Values tensors = call.tensors(0);
  return tensors[normalize_axis(call.integer("index"), tensors.size())];
}

/// Where Python has a name that is not yet bound, Paddle fills the variable with a stand-in of another type.
bool is_stand_in(const Item& item, std::optional<DType> declared) {
  return declared && !form_of(item).is_sequence && form_of(item).dtype != declared;
}

std::vector<std::size_t> wanted_outputs(const Call& call) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < call.operation().outputs.size(); ++i) {
    if (call.wants(i)) positions.push_back(i);
  }
  return positions;
}

Items spread_out(const Items& items, const std::vector<std::size_t>& positions) {
  Items outputs(positions.back() + 1);
  for (std::size_t i = 0; i < positions.size(); ++i) outputs[positions[i]] = items[i];
  return outputs;
}

Items branch(Call& call) {
  const Operation& operation = call.operation();
  if (!call.flag("is_scalar_condition", true)) unsupported("a condition on the size of its inputs is not supported");
  const auto gives_outputs = [&](const Block& block) { return block.results.size() == operation.outputs.size(); };
  if (operation.blocks.size() != 2 || !std::ranges::all_of(operation.blocks, gives_outputs)) {
    fail("it needs two blocks that give its outputs");
  }
  const std::vector<std::size_t> positions = wanted_outputs(call);
  const auto run = [&](const Block& block) -> Branch {
    return [&](Draft& draft) {
      Names results;
      for (const std::size_t position : positions) results.push_back(block.results[position]);
      return call.run(block, draft, {}, results);
    };
  };
  return spread_out(choose(call.draft(), call.input(0), run(operation.blocks[0]), run(operation.blocks[1])), positions);
}

/// An old program runs each branch under a condition of its own, and then chooses between what they wrote.
Items select_input(Call& call) {
  const bool differ = form_of(call.item(1)).dtype != form_of(call.item(2)).dtype;
  const auto taking = [&](std::size_t position) -> Branch {
    return [&, item = call.item(position)](Draft& draft) {
      if (differ && is_stand_in(item, call.declared_type())) fail("the branch does not set the variable");
      return Items{unwrapped(draft, item)};
    };
  };
  return choose(call.draft(), cast(call.input(0), DType::kBool), taking(2), taking(1));
}

/// The next condition, and then the next value of what is carried at `positions`.
Names loop_results(const Block& body, const std::vector<std::size_t>& positions) {
  Names results{body.results[0]};
  for (const std::size_t position : positions) results.push_back(body.results[position + 1]);
  return results;
}

/// Paddle carries every variable that a loop writes. These are the ones whose values are ever read.
std::vector<std::size_t> carried_positions(const Call& call, const Block& body) {
  std::vector<std::size_t> positions;
  for (std::vector<std::size_t> next = wanted_outputs(call); next != positions;) {
    positions = std::exchange(next, {});
    const std::set<std::string> needs = schedule(body, loop_results(body, positions)).needs;
    for (std::size_t i = 0; i < body.parameters.size(); ++i) {
      if (call.wants(i) || needs.contains(body.parameters[i])) next.push_back(i);
    }
  }
  return positions;
}

Items loop(Call& call) {
  const Operation& operation = call.operation();
  const std::size_t count = operation.outputs.size();
  const Items given = call.items_from(1);
  if (operation.blocks.size() != 1 || given.size() != count || operation.blocks[0].parameters.size() != count ||
      operation.blocks[0].results.size() != count + 1) {
    fail("it needs one block that takes and gives its ", count, " outputs");
  }
  const Block& body = operation.blocks[0];
  const std::vector<std::size_t> positions = carried_positions(call, body);
  Loop whole{.condition = call.input(0)};
  for (const std::size_t position : positions) {
    const std::optional<DType> dtype = call.declared_type(position);
    whole.initial.push_back(is_stand_in(given[position], dtype) ? Nothing{*dtype, false} : given[position]);
  }
  whole.body = [&](Draft& draft, const Dim&, const Items& carried) {
    Scope scope;
    for (std::size_t i = 0; i < positions.size(); ++i) scope[body.parameters[positions[i]]] = carried[i];
    const Items results = call.run(body, draft, scope, loop_results(body, positions));
    return Step{.carried = {results.begin() + 1, results.end()}, .again = tensor_in(draft, results[0])};
  };
  return spread_out(iterate(call.draft(), whole), positions);
}

}  // namespace

Operators control_operators() {
  return {
      {"assign", pass_on},
      {"assign_array", pass_on},
      {"combine", [](Call& call) { return several(call.inputs()); }},
      {"if", branch},
      {"memcpy", pass_on},
      {"pick", pick},
      {"print", print_nothing},
      {"select_input", select_input},
      {"separate", separate},
      {"share_data", pass_on},
      {"while", loop},
  };
}

}  // namespace kiln::paddle
