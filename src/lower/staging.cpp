#include "lower/staging.h"

#include "lower/access.h"

namespace kiln::lower {
namespace {

/// Runs this short are still worth a vector on any target.
constexpr std::int64_t kShortestRun = 8;
/// A copy reads and writes each element, so it pays from about this many reads.
constexpr double kLeastReuse = 3;

bool is_awkward(const Dim& offset, const Factors& factors) {
  for (std::size_t i = 0; i < factors.reduced.size(); ++i) {
    if (!slope(offset, factors.variable(factors.parallel.size() + i))) return true;
  }
  const std::int64_t column = column_axis(factors.parallel);
  return column >= 0 && stride_along(offset, factors.variable(column), kShortestRun) == Stride::kIrregular;
}

}  // namespace

Values views_to_stage(const Node& anchor) {
  const Factors factors = anchor.factors();
  const double reads = typical(product(factors.parallel)) * typical(product(factors.reduced));
  Values staged;
  for (std::size_t i = 0; i < anchor.operands.size(); ++i) {
    Element element{anchor.operands[i], factors.operands[i]};
    Value candidate = element.value;  // the last view that repeats no element
    while (element.value->op->is_view()) {
      const bool repeats = element.value->is(Primitive::kBroadcast) || element.value->is(Primitive::kWindow);
      element = through_view(element);
      if (repeats) candidate = element.value;
    }
    const bool reused = reads >= kLeastReuse * typical(product(candidate.shape()));
    if (candidate != element.value && reused && is_awkward(flatten(element.index, element.value.shape()), factors)) {
      staged.push_back(candidate);
    }
  }
  return staged;
}

bool keeps_columns(Value anchor, const std::vector<const Node*>& views) {
  const std::int64_t column = column_axis(anchor.shape());
  if (column < 0 || views.empty()) return true;
  const Factors factors = anchor->factors();
  Element element{anchor, factors.result_index()};
  for (const Node* view : views) element = seen_by(*view, element);
  const Dim offset = flatten(element.index, element.value.shape());
  return stride_along(offset, factors.variable(column), kShortestRun) == Stride::kUnit;
}

}  // namespace kiln::lower
