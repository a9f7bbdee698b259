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

Value Variables::read(const std::string& name, Value blank) {
  if (foreseen_.contains(name) && !initializing_) {
    // The codes of a quantised state start at their zero point.
    if (!is_all_zeros(blank)) {
      initial_.emplace(name, ops::scalar(outermost_.graph(), blank.dtype(), ops::uniform_value(blank).value()));
    }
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
  return present_[name] =
             kept_.add(name, foreseen_.at(name).type, initial_.contains(name) ? initial_.at(name) : Value());
}

void Variables::add_outputs() {
  kept_.add_outputs([&](const std::string& name) { return present_.at(name); });
}

}  // namespace kiln::tflite
