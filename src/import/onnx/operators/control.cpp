// Operators that pass values on, or run subgraphs.
#include <algorithm>

#include "import/control_flow.h"
#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// No loop gets this far, and exporters write INT64_MAX for no limit.
constexpr std::int64_t kEndless = kLargestSymbol / 2;

Items branch(Call& call) {
  call.ignore("then_branch");
  call.ignore("else_branch");
  const auto run = [&](const char* name) {
    return [&call, name](Draft& draft) { return call.run_subgraph(name, draft, {}); };
  };
  return choose(call.draft(), call.input(0), run("then_branch"), run("else_branch"));
}

/// Divides the outputs of a body.
Step step_of(Draft& body, std::span<const Item> outputs, std::size_t carried) {
  if (outputs.size() < carried) fail("its body must give ", carried, " carried values, not ", outputs.size());
  Step step{.carried = {outputs.begin(), outputs.begin() + carried}};
  for (const Item& output : outputs.subspan(carried)) step.collected.push_back(tensor_in(body, output));
  return step;
}

std::optional<Dim> trip_limit(Call& call, Value count) {
  if (!count) return std::nullopt;
  if (!is_integer(count.dtype())) fail("its trip count must be an integer, not ", count.type());
  const Dim limit = call.evaluator().extents(clamp(cast(as_scalar(count), DType::kInt64), 0, kEndless))[0];
  return limit == kEndless ? std::nullopt : std::optional(limit);
}

Items loop(Call& call) {
  const auto body = [&](Draft& draft, const Dim& iteration, const Items& carried) {
    // An iteration that runs at all has a true condition. Some bodies take both as vectors of one element.
    Items inputs;
    for (const Value& x : {dimension(draft.graph(), iteration), scalar(draft.graph(), DType::kBool, 1)}) {
      inputs.emplace_back(call.takes_vector("body", inputs.size()) ? reshape(x, {1}) : x);
    }
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    const Items outputs = call.run_subgraph("body", draft, inputs, iteration);
    if (outputs.empty()) fail("its body gives no condition");
    Step step = step_of(draft, std::span(outputs).subspan(1), carried.size());
    step.again = tensor_in(draft, outputs[0]);
    return step;
  };
  const Loop whole{trip_limit(call, call.optional_input(0)), call.optional_input(1), call.items_from(2), body};
  // The body of a loop over nothing may have no types, and only the collections need them.
  if (whole.limit == 0 && !call.has_output_from(whole.initial.size())) {
    call.ignore("body");
    return whole.initial;
  }
  return iterate(call.draft(), whole);
}

/// The part of `x` at one position along `axis`, without that axis.
Value cross_section(Value x, std::int64_t axis, const Dim& position) {
  // A loop over nothing never runs, but its body must still have types.
  if (x.dim(axis) == 0) {
    Shape shape = x.shape();
    shape.erase(shape.begin() + normalize_axis(axis, x.rank()));
    return full(x.graph(), {x.dtype(), shape}, 0);
  }
  return squeeze(slice_axis(x, axis, position, 1), {axis});
}

/// An attribute with a number for each of `count` tensors, which is 0 by default.
Ints one_for_each(Call& call, std::string_view name, std::size_t count) {
  const Ints numbers = call.integers(name, Ints(count));
  if (numbers.size() != count) fail("the attribute ", quote(name), " must have ", count, " numbers, not ", numbers);
  return numbers;
}

Ints directions(Call& call, std::string_view name, std::size_t count) {
  const Ints flags = one_for_each(call, name, count);
  if (std::ranges::any_of(flags, [](std::int64_t flag) { return flag != 0 && flag != 1; })) {
    fail("the attribute ", quote(name), " must hold 0 or 1, not ", flags);
  }
  return flags;
}

/// The extent that each of `tensors` is required to have along its own one of `axes`.
Dim common_extent(const Values& tensors, const Ints& axes) {
  const Dim extent = tensors[0].dim(axes[0]);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Dim& own = tensors[i].dim(axes[i]);
    require(tensors[i].graph(), own - extent, {"cannot scan ", extent, " and ", own, " elements together"});
  }
  return extent;
}

struct ScanOperands {
  Values states;
  Values scanned;
};

ScanOperands divide(Call& call, const Values& operands) {
  const std::int64_t count = call.integer("num_scan_inputs");
  if (count < 1 || count > operands.size()) fail("it cannot scan ", count, " of its ", operands.size(), " inputs");
  return {{operands.begin(), operands.end() - count}, {operands.end() - count, operands.end()}};
}

/// Gives the last states, then the outputs along their first axes.
Values scan_along(Call& call, Draft& draft, const ScanOperands& operands, const Ints& axes, const Ints& backwards,
                  const Dim& length) {
  const auto body = [&](Draft& inner, const Dim& iteration, Items inputs) {
    for (std::size_t i = 0; i < operands.scanned.size(); ++i) {
      const Dim position = backwards[i] != 0 ? length - 1 - iteration : iteration;
      inputs.emplace_back(cross_section(inner.local(operands.scanned[i]), axes[i], position));
    }
    return step_of(inner, call.run_subgraph("body", inner, inputs, iteration), operands.states.size());
  };
  return tensors_in(draft, iterate(draft, {length, {}, {operands.states.begin(), operands.states.end()}, body}));
}

/// Opset 8 has a batch axis on everything, and a length for each of the batch.
Values scan_batches(Call& call) {
  const Value lengths = call.optional_input(0);
  const Values all = tensors_in(call.draft(), call.items_from(1));
  const ScanOperands whole = divide(call, all);
  const std::size_t count = whole.scanned.size();
  const Dim batch = common_extent(all, Ints(all.size(), 0));
  const Dim longest = common_extent(whole.scanned, Ints(count, 1));
  const Ints backwards = directions(call, "directions", count);
  const Value checked =
      lengths ? require_shape(lengths, {batch}, {"cannot use the lengths ", lengths.shape()}) : lengths;

  const auto body = [&](Draft& draft, const Dim& position, const Items&) {
    Values parts;
    for (const Value& x : all) parts.push_back(cross_section(draft.local(x), 0, position));
    const Dim length =
        lengths ? draft.evaluator().extents(cross_section(draft.local(checked), 0, position))[0] : longest;
    require(draft.graph(), max(length - longest, 0), {"the length ", length, " is more than ", longest});
    Step step{.collected = scan_along(call, draft, divide(call, parts), Ints(count, 0), backwards, length)};
    for (Value& output : std::span(step.collected).subspan(whole.states.size())) {
      Shape after(output.rank());
      after[0] = longest - output.dim(0);
      output = pad(output, scalar_like(output, 0), Shape(output.rank()), after);
    }
    return step;
  };
  return tensors_in(call.draft(), iterate(call.draft(), {.limit = batch, .body = body}));
}

Values scan(Call& call) {
  if (call.opset() < 9) return scan_batches(call);
  const ScanOperands operands = divide(call, call.inputs());
  const Ints axes = one_for_each(call, "scan_input_axes", operands.scanned.size());
  const Ints backwards = directions(call, "scan_input_directions", axes.size());
  Values results = scan_along(call, call.draft(), operands, axes, backwards, common_extent(operands.scanned, axes));

  const std::span outputs = std::span(results).subspan(operands.states.size());
  const Ints output_axes = one_for_each(call, "scan_output_axes", outputs.size());
  const Ints prepended = directions(call, "scan_output_directions", outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Dim length = outputs[i].dim(0);
    if (prepended[i] != 0 && length != 0) outputs[i] = slice_axis(outputs[i], 0, length - 1, length, -1);
    outputs[i] = move_axis(outputs[i], 0, output_axes[i]);
  }
  return results;
}

Items sequence_map(Call& call) {
  Items operands = call.items_from(1);
  operands.insert(operands.begin(), call.sequence(0));
  Dim length = length_of(operands[0]);
  for (Item& operand : operands) {
    operand = unwrapped(call.draft(), operand);
    if (!form_of(operand).is_sequence) continue;
    const Dim own = length_of(operand);
    require(call.graph(), own - length, {"cannot map sequences of ", length, " and ", own, " tensors together"});
    if (own.is_constant()) length = own;
  }
  const auto body = [&](Draft& draft, const Dim& position, const Items&) {
    Items inputs = operands;
    for (Item& input : inputs) {
      if (form_of(input).is_sequence) input = element_of(draft, input, position);
    }
    return step_of(draft, call.run_subgraph("body", draft, inputs, position), 0);
  };
  const auto is_list = [](const Item& operand) { return std::holds_alternative<List>(operand.content); };
  if (length != 0 && std::ranges::none_of(operands, is_list)) {
    return iterate(call.draft(), {.limit = length, .body = body, .stacks = false});
  }

  std::vector<List> lists;
  if (length == 0) {
    for (const DType dtype : call.declared_output_types("body")) lists.push_back({dtype});
  }
  for (std::int64_t position = 0; position < length.value(); ++position) {
    const Values outputs = body(call.draft(), position, {}).collected;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (position == 0) lists.push_back({outputs[i].dtype()});
      lists[i].tensors.push_back(outputs[i]);
    }
  }
  return {lists.begin(), lists.end()};
}

}  // namespace

Operators control_operators() {
  return {
      {"Identity", [](Call& call) { return Items{call.item(0)}; }},
      {"If", branch},
      {"Loop", loop},
      {"Scan", scan},
      {"SequenceMap", sequence_map},
  };
}

}  // namespace kiln::onnx
