#include "import/tflite/variables.h"

#include <algorithm>

#include "ops/ops.h"
#include "ops/ports.h"
#include "support/error.h"

namespace kiln::tflite {
namespace {

using namespace ops;

bool is_zero(Value x) {
  while (x->op->is_view()) x = x->operands[0];
  return x->is(Primitive::kConstant) &&
         std::ranges::all_of(x->attributes.tensor("value").bytes(), [](std::byte byte) { return byte == std::byte{}; });
}

/// The runtime sizes state from the model's inputs.
bool follows_inputs(const Dim& extent, const Graph& graph) {
  const auto has_it = [&](const Graph::Input& input) { return std::ranges::count(input.value.shape(), extent) > 0; };
  return extent.is_constant() || std::ranges::any_of(graph.inputs(), has_it);
}

}  // namespace

std::int64_t Variables::number_of(const std::string& name) {
  if (std::ranges::count(names_, name) == 0) names_.push_back(name);
  return std::ranges::find(names_, name) - names_.begin();
}

std::string Variables::name_of(std::int64_t number) const {
  if (number < 0 || number >= std::ssize(names_)) fail("its handle names no variable");
  return names_[number];
}

Value Variables::read(const std::string& name, Value blank) {
  if (foreseen_.contains(name) && !initializing_) {
    // The codes of a quantised state start at their zero point.
    const Type& type = foreseen_.at(name).type;
    if (!is_zero(blank)) initial_.emplace(name, scalar(outermost_.graph(), type.dtype, uniform_value(blank).value()));
    return present(name);
  }
  return initial_.contains(name) ? initial_.at(name) : blank;
}

void Variables::write(const std::string& name, Value value) {
  const bool in_region = &value.graph() != &outermost_.graph();
  if (initializing_) {
    if (in_region) unsupported("a variable cannot be initialised in a branch or a loop");
    initial_[name] = value;
  } else if (foreseen_.contains(name) && (foreseen_.at(name).in_regions || !in_region)) {
    present_[name] = value;
  } else {
    surprised_ = true;
    const Type type = initial_.contains(name) ? initial_.at(name).type() : value.type();
    changes_.try_emplace(name, type).first->second.in_regions |= in_region;
  }
}

void Variables::initialize(const std::function<void(Draft&)>& steps) {
  initializing_ = true;
  try {
    steps(outermost_);
  } catch (...) {
    initializing_ = false;
    throw;
  }
  initializing_ = false;
}

Items Variables::carried() {
  Items values;
  for (const auto& [name, change] : foreseen_) {
    if (change.in_regions && !initializing_) values.emplace_back(present(name));
  }
  return values;
}

void Variables::take_carried(Items& items) {
  for (auto each = foreseen_.rbegin(); each != foreseen_.rend(); ++each) {
    if (!each->second.in_regions || initializing_) continue;
    present_[each->first] = std::get<Value>(items.back().content);
    items.pop_back();
  }
}

Value Variables::present(const std::string& name) {
  if (present_.contains(name)) return present_.at(name);
  const Type& type = foreseen_.at(name).type;
  if (!std::ranges::all_of(type.shape, [&](const Dim& extent) { return follows_inputs(extent, outermost_.graph()); })) {
    unsupported("the variable ", quote(name), " is ", type, ", but state needs sizes that are fixed or those of an ",
                "input: bind them with --dim or shapes=");
  }
  Value value = add_state(cat("variable ", name), type, name);
  // State starts as zeros, so another initial value stands in for it during the first run.
  if (initial_.contains(name) && !is_zero(initial_.at(name))) {
    if (!started_) started_ = add_state("variables started", {DType::kBool, {}}, std::nullopt);
    value = where(started_, value, initial_.at(name));
  }
  return present_[name] = value;
}

Value Variables::add_state(const std::string& name, const Type& type, std::optional<std::string> variable) {
  kept_.push_back({static_cast<int>(outermost_.graph().inputs().size()), std::move(variable)});
  return outermost_.graph().add_input(name, type);
}

void Variables::add_outputs() {
  Graph& graph = outermost_.graph();
  for (const auto& [index, variable] : kept_) {
    const auto [name, input] = graph.inputs()[index];
    graph.set_origins({name});
    const Value last = variable ? present_.at(*variable) : scalar(graph, DType::kBool, 1);
    const Message misfit{cat("the ", quote(name), " must stay ", input.dtype()), input.shape(),
                         cat(", but becomes ", last.dtype()), last.shape()};
    require(graph, last.dtype() != input.dtype(), misfit);
    const Value next = mark_state(require_shape(last, input.shape(), misfit), {index, input.shape()});
    graph.add_output(cat("next ", name), next, index);
  }
}

}  // namespace kiln::tflite
