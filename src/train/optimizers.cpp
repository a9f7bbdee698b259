#include "train/optimizers.h"

#include <algorithm>

#include "autodiff/pull_back.h"
#include "ops/arithmetic.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/requirements.h"
#include "ops/row_updates.h"
#include "support/error.h"

namespace kiln::train {
namespace {

using namespace ops;

/// What a rule is given. It works on each element by itself, so it serves a whole weight or some of its rows.
struct Update {
  const Optimizer& optimizer;
  const Progress& progress;
  Values tensors;
  Value gradient;

  double operator[](const char* setting) const { return optimizer.settings.at(setting); }
  Value weight() const { return tensors[0]; }
  Value rate() const { return cast(progress.rate, gradient.dtype()); }
  Value decayed_gradient() const {
    const double decay = (*this)["weight_decay"];
    return decay == 0 ? gradient : gradient + weight() * decay;
  }
};

Values descend(const Update& update) {
  Value direction = update.decayed_gradient();
  Values slots;
  if (const double momentum = update["momentum"]; momentum != 0) {
    slots = {update.tensors[1] * momentum + direction};
    direction = update["nesterov"] != 0 ? direction + slots[0] * momentum : slots[0];
  }
  slots.insert(slots.begin(), update.weight() - direction * update.rate());
  return slots;
}

Values adam_from(const Update& update, Value weight, Value gradient) {
  const Value steps = cast(update.progress.steps, DType::kFloat64);
  const auto correction = [&](double beta) {
    return 1.0 / (1.0 - map(Function::kPow, {scalar_like(steps, beta), steps}));
  };
  const auto averaged = [&](Value slot, Value x, double beta) {
    const Value kept = slot * beta;
    return autodiff::is_zero(gradient) ? kept : kept + x * (1 - beta);
  };
  const Value first = averaged(update.tensors[1], gradient, update["beta1"]);
  const Value second = averaged(update.tensors[2], gradient * gradient, update["beta2"]);
  const Value rate = cast(update.progress.rate * correction(update["beta1"]), weight.dtype());
  const Value spread = sqrt(second * cast(correction(update["beta2"]), weight.dtype())) + update["eps"];
  return {weight - first * rate / spread, first, second};
}

Values adam(const Update& update) { return adam_from(update, update.weight(), update.decayed_gradient()); }

Values adamw(const Update& update) {
  return adam_from(update, update.weight() * (1.0 - update.rate() * update["weight_decay"]), update.gradient);
}

Values lazy_adam(const Update& update) { return adam_from(update, update.weight(), update.gradient); }

Values ftrl(const Update& update) {
  const double exponent = -update["lr_power"];
  const auto scaled = [&](Value x) {
    const Value raised = exponent == 0.5 ? sqrt(x) : power(x, scalar_like(x, exponent));
    return raised / update.rate();
  };
  const Value squares = update.tensors[1] + update.gradient * update.gradient;
  const Value stiffness = scaled(squares);
  const Value pull = (stiffness - scaled(update.tensors[1])) * update.weight();
  const Value linear = update.tensors[2] + (update.gradient - pull);
  const Value shrunk = sign(linear) * update["l1"] - linear;
  const Value weight = shrunk / (stiffness + 2 * update["l2"]);
  const Value is_small = less_equal(abs(linear), scalar_like(linear, update["l1"]));
  return {where(is_small, scalar_like(weight, 0), weight), squares, linear};
}

struct Method {
  Values (*rule)(const Update&);
  std::vector<Slot> slots;
  /// Whether it leaves alone the rows that have no gradient.
  bool is_lazy = false;
};

Method method_of(const Optimizer& optimizer) {
  const auto& [kind, settings] = optimizer;
  const std::vector<Slot> moments{{"mean"}, {"square"}};
  if (kind == "SGD" && settings.at("momentum") == 0) return {descend, {}, settings.at("weight_decay") == 0};
  if (kind == "SGD") return {descend, {{"velocity"}}};
  if (kind == "Adam") return {adam, moments};
  if (kind == "AdamW") return {adamw, moments};
  if (kind == "LazyAdam") return {lazy_adam, moments, true};
  if (kind == "FTRL") return {ftrl, {{"squares", settings.at("initial_accumulator")}, {"linear"}}, true};
  bug("there is no optimizer ", quote(kind));
}

struct Rows {
  /// They may repeat.
  Value positions;
  Value gradients;
};

/// None unless `gradient` is zeros to which rows have been added.
std::optional<Rows> rows_of(Value gradient) {
  Shape shape = gradient.shape();
  Values positions;
  Values updates;
  for (; autodiff::is_added_to(gradient) && gradient->operands.size() == 3; gradient = gradient->operands[0]) {
    positions.push_back(flattened(gradient->operands[2]));
    shape[0] = positions.back().dim(0);
    updates.push_back(reshape(gradient->operands[1], shape));
  }
  if (positions.empty() || !autodiff::is_zero(gradient)) return std::nullopt;
  return Rows{concat(positions, 0), concat(updates, 0)};
}

Values update_rows(const Values& operands, const Attributes& attributes) {
  Optimizer optimizer{attributes.text(kUpdatesRows)};
  for (const auto& [name, attribute] : attributes.entries()) {
    if (name != kUpdatesRows) optimizer.settings[name] = attributes.real(name);
  }
  const Method method = method_of(optimizer);
  const Values tensors(operands.begin() + 2, operands.end() - 2);
  const Progress progress{operands.end()[-2], operands.back()};

  Graph& graph = operands[0].graph();
  const Values distinct = unique(operands[0]);
  Type type = operands[1].type();
  type.shape[0] = distinct[0].dim(0);
  const Value totals = scatter(full(graph, type, 0), operands[1], {distinct[2]}, Function::kAdd);
  Values picked;
  for (const Value& tensor : tensors) picked.push_back(gather(tensor, {distinct[0]}));
  picked = method.rule({optimizer, progress, picked, totals});
  Values next =
      method.is_lazy ? tensors : method.rule({optimizer, progress, tensors, full(graph, tensors[0].type(), 0)});
  for (std::size_t i = 0; i < next.size(); ++i) next[i] = scatter(next[i], picked[i], {distinct[0]});
  return next;
}

/// `update_rows(positions, gradients, tensors..., rate, steps) {updates_rows = kind, settings...}`.
const Op kUpdateRows{.name = "update_rows", .body = update_rows};

}  // namespace

std::vector<Slot> slots_of(const Optimizer& optimizer) { return method_of(optimizer).slots; }

void require_rate(const Optimizer& optimizer, Value rate) {
  if (method_of(optimizer).rule == ftrl)
    require_all(less(scalar_like(rate, 0), rate), {"FTRL needs a learning rate above 0"});
}

Values update(const Optimizer& optimizer, const Progress& progress, const Values& tensors, Value gradient) {
  const std::optional<Rows> rows = rows_of(gradient);
  if (!rows) return method_of(optimizer).rule({optimizer, progress, tensors, gradient});
  Values operands{rows->positions, rows->gradients};
  operands.insert(operands.end(), tensors.begin(), tensors.end());
  operands.insert(operands.end(), {progress.rate, progress.steps});
  Attributes attributes{{kUpdatesRows, optimizer.kind}};
  for (const auto& [name, value] : optimizer.settings) attributes.set(name, value);
  return gradient.graph().add(kUpdateRows, operands, attributes).results();
}

}  // namespace kiln::train
