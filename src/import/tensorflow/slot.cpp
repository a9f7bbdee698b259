#include "import/tensorflow/slot.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace kiln::tensorflow {
namespace {

using enum TensorList::Storage;

ops::Outline seen_outside(ops::Outline outline, const Draft* region) {
  for (std::optional<Dim>& extent : outline) {
    if (region && extent && !region->is_outer(*extent)) extent.reset();
  }
  return outline;
}

}  // namespace

bool Slot::admit(const Operand& operand, const Draft* region) {
  if (model_ && is_refused(*model_)) return false;
  if (is_refused(operand)) return std::exchange(model_, operand).has_value();
  if (std::holds_alternative<Complex>(operand)) unsupported("a branch or a loop cannot pass complex numbers on");
  if (model_ && (model_->index() != operand.index() || (!travels() && *model_ != operand))) {
    unsupported("which variable or what kind of value it gives depends on the branch or the iteration");
  }
  if (const auto* list = std::get_if<TensorList>(&operand)) return admit_list(*list, region);
  model_ = operand;
  return false;
}

bool Slot::admit_list(TensorList list, const Draft* region) {
  if (list.storage == kBlank) {
    has_blank_ = true;
  } else {
    element_.clear();
    for (const std::optional<Dim>& extent : seen_outside(list.outline(), region)) {
      element_.push_back(extent.value_or(0));
      has_inner_extent_ |= !extent;
    }
  }
  if (list.declared) list.declared = seen_outside(*list.declared, region);
  const bool is_first = !model_;
  TensorList& model = std::get<TensorList>(is_first ? model_.emplace(list) : *model_);
  // A blank list cannot be made a table with an extent that only the region knows.
  const TensorList::Storage needed = has_blank_ && has_inner_extent_ ? kRagged : std::max(model.storage, list.storage);
  const bool is_news = list.must_be_stacked && !std::exchange(model.must_be_stacked, true);
  return std::exchange(model.storage, needed) != needed || is_news;
}

bool Slot::travels() const {
  return std::holds_alternative<Value>(*model_) || std::holds_alternative<TensorList>(*model_);
}

Item Slot::pack(Draft& draft, const Operand& operand) const {
  const auto* list = std::get_if<TensorList>(&operand);
  if (!list) return std::get<Value>(operand);
  return list->stored_as(draft, std::get<TensorList>(*model_).storage, element_).contents;
}

Operand Slot::unpack(std::span<const Item>& items) const {
  if (!travels()) return *model_;
  const Item& item = std::exchange(items, items.subspan(1)).front();
  if (std::holds_alternative<Value>(*model_)) return std::get<Value>(item.content);
  TensorList list = std::get<TensorList>(*model_);
  list.contents = item;
  return list;
}

}  // namespace kiln::tensorflow
