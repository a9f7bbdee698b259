#include "import/tensorflow/variables.h"

#include <algorithm>

#include "ops/named_weights.h"
#include "ops/sources.h"
#include "support/error.h"

namespace kiln::tensorflow {

Variables::Variables(Graph& outermost, Checkpoint& checkpoint, std::set<std::string>& assigned)
    : outermost_(outermost), checkpoint_(checkpoint), assigned_(assigned), kept_(outermost) {
  for (const std::string& name : assigned) {
    outermost.set_origins({name});
    const Value initial = saved(name);
    state_[name] = kept_.add(name, initial.type(), initial);
  }
}

Value Variables::saved(const std::string& name) {
  if (!weights_.contains(name)) {
    const Value weight = ops::named_weight(ops::constant(outermost_, checkpoint_.value_of(name)), {name});
    outermost_.merge_origins(weight.node(), {name});
    weights_[name] = weight;
  }
  return weights_.at(name);
}

Operand Variables::read(const std::string& name) { return state_.contains(name) ? state_.at(name) : saved(name); }

void Variables::assign(const std::string& name, Value value) {
  assigned_.insert(name);
  if (state_.contains(name)) state_[name] = value;
}

Operand Variables::settled(const Operand& operand) {
  const auto* handle = std::get_if<Handle>(&operand);
  return handle && handle->is_reference ? read(handle->variable) : operand;
}

void Variables::fill_table(const std::string& name, const ops::KeyTable& content) {
  if (&content.keys.graph() != &outermost_) unsupported("a table cannot be filled in a branch or a loop");
  tables_.emplace(name, content);
}

const ops::KeyTable& Variables::table(const std::string& name) const {
  if (!tables_.contains(name)) unsupported("the model does not fill the table ", quote(name), " from tensors");
  return tables_.at(name);
}

Operands Variables::with_state(Operands operands) {
  for (Operand& operand : operands) operand = settled(operand);
  for (const auto& [name, value] : state_) operands.push_back(value);
  return operands;
}

Operands Variables::without_state(Operands operands) {
  for (auto each = state_.rbegin(); each != state_.rend(); ++each) {
    each->second = operands.back();
    operands.pop_back();
  }
  return operands;
}

bool Variables::is_blocked() const {
  return std::ranges::any_of(state_, [](const auto& each) { return is_refused(each.second); });
}

void Variables::add_outputs() {
  kept_.add_outputs([&](const std::string& name) { return std::get<Value>(state_.at(name)); });
}

}  // namespace kiln::tensorflow
