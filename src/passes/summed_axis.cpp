#include "passes/summed_axis.h"

#include <algorithm>
#include <set>

#include "ops/ops.h"
#include "ops/registry.h"
#include "passes/parameters.h"

namespace kiln::passes {

using namespace ops;

bool is_plain(const Einsum& spec) {
  return std::ranges::all_of(std::array{spec.left, spec.right}, [&](const std::string& labels) {
    const std::set distinct(labels.begin(), labels.end());
    return distinct.size() == labels.size() &&
           std::ranges::all_of(spec.reduced(), [&](char label) { return distinct.contains(label); });
  });
}

std::string unused_letters(const Einsum& spec, std::int64_t count) {
  std::string unused;
  for (std::int64_t i = 0; std::ssize(unused) < count; ++i) {
    if ((spec.left + spec.right).find(letters(i, 1)) == std::string::npos) unused += letters(i, 1);
  }
  return unused;
}

std::optional<char> channel_letter(Value x, const std::string& labels, const Einsum& spec) {
  for (std::int64_t axis = (x->is(Primitive::kWindow) ? x->operands[0] : x).rank(); axis-- > 0;) {
    const bool is_summed = spec.result.find(labels[axis]) == std::string::npos;
    if (is_summed && x.dim(axis).is_constant() && x.dim(axis).value() > 1) return labels[axis];
  }
  return std::nullopt;
}

Value change_axis(Value x, std::int64_t axis, const std::function<Value(Value)>& change) {
  if (!x->is(Primitive::kWindow) || axis >= x->operands[0].rank()) return change(x);
  Ints axes = x->attributes.integers("axes");
  if (std::ranges::count(axes, axis) > 0) return change(x);
  const Value image = change(x->operands[0]);
  for (std::int64_t& each : axes) each += each > axis ? image.rank() - x->operands[0].rank() : 0;
  Attributes attributes = x->attributes;
  attributes.set("axes", axes);
  return emit(*x->op, {image}, attributes);
}

Value split_axis(Value x, std::int64_t axis, const Shape& parts) {
  return change_axis(x, axis, [&](Value image) {
    Shape after(image.rank());
    after[axis] = product(parts) - image.dim(axis);
    image = pad(image, scalar_like(image, 0), Shape(image.rank()), after);
    Shape shape = image.shape();
    shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
    return reshape(image, shape);
  });
}

Value summed(Value x, const std::string& labels, const Einsum& spec) {
  Ints axes;
  for (const char label : spec.reduced()) axes.push_back(labels.find(label));
  return parameter_of_result(sum(x, axes, kKeepDims), labels, spec.result);
}

}  // namespace kiln::passes
