#include "import/tflite/variables.h"

#include <algorithm>

#include "ops/sources.h"
#include "support/error.h"

namespace kiln::tflite {

std::int64_t Variables::number_of(const std::string& name) {
  if (std::ranges::count(names_, name) == 0) names_.push_back(name);
  return std::ranges::find(names_, name) - names_.begin();
}

std::string Variables::name_of(std::int64_t number) const {
  if (number < 0 || number >= std::ssize(names_)) fail("its handle names no variable");
  return names_[number];
}

Value Variables::read(const std::string& name, const Declared& tensor) {
  if (foreseen_.contains(name) && !initializing_) return present(name);
  if (initial_.contains(name)) return initial_.at(name);
  return ops::full(outermost_.graph(), {tensor.dtype, to_shape(tensor.shape)}, tensor.code_of_zero());
}

void Variables::write(const std::string& name, Value value, const Declared& tensor) {
  const bool in_region = &value.graph() != &outermost_.graph();
  if (initializing_) {
    if (in_region) unsupported("a variable cannot be initialised in a branch or a loop");
    initial_[name] = value;
  } else if (foreseen_.contains(name) && (foreseen_.at(name).in_regions || !in_region)) {
    present_[name] = value;
  } else {
    surprised_ = true;
    const Type type = initial_.contains(name) ? initial_.at(name).type() : value.type();
    changes_.try_emplace(name, type, tensor.code_of_zero()).first->second.in_regions |= in_region;
  }
}

void Variables::forget(const std::string& name, Draft& draft) {
  if (!foreseen_.contains(name)) return;
  const Change& change = foreseen_.at(name);
  present_[name] = ops::full(draft.graph(), change.type, change.blank);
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
  const Change& change = foreseen_.at(name);
  const Value initial =
      initial_.contains(name) ? initial_.at(name) : ops::scalar(outermost_.graph(), change.type.dtype, change.blank);
  return present_[name] = kept_.add(name, change.type, initial);
}

void Variables::add_outputs() {
  kept_.add_outputs([&](const std::string& name) { return present_.at(name); });
}

}  // namespace kiln::tflite
