#include "lower/staging.h"

#include <algorithm>

#include "lower/access.h"
#include "ops/dots.h"
#include "ops/reductions.h"
#include "ops/stored.h"

namespace kiln::lower {
namespace {

/// Runs this short are still worth a vector on any target.
constexpr std::int64_t kShortestRun = 8;
/// A copy reads and writes each element, so it pays from about this many reads.
constexpr double kLeastReuse = 3;
/// Vectors that lie apart only cost some misses of the cache.
constexpr double kLeastReuseOfScattered = 64;
constexpr double kLongAxis = 16;
/// A smaller tensor is gathered from the cache.
constexpr double kLeastTurnedOver = 16384;
/// A cast, a scale, a mean and a deviation.
constexpr int kMostWideningMaps = 4;

/// Whether each term of the sum takes divisions to find, as it does where a reshape merges transposed axes.
bool is_tangled(const Dim& offset, const Factors& factors) {
  for (std::size_t i = 0; i < factors.reduced.size(); ++i) {
    if (!slope(offset, factors.variable(factors.parallel.size() + i))) return true;
  }
  return false;
}

bool gathers_columns(const Dim& offset, const Factors& factors) {
  const std::int64_t column = column_axis(factors.parallel);
  return column >= 0 && stride_along(offset, factors.variable(column), kShortestRun) == Stride::kIrregular;
}

/// Whether what the long axes of the sum load lies far apart: as one head does among all the heads, or a pixel's
/// channels in an image of planes.
bool is_scattered(const Dim& offset, const Factors& factors) {
  const std::int64_t column = column_axis(factors.parallel);
  if (column < 0) return false;
  const double loaded = mentions(offset, factors.variable(column)) ? typical(factors.parallel[column]) : 1;
  bool scattered = false;
  for (std::size_t i = 0; i < factors.reduced.size(); ++i) {
    if (typical(factors.reduced[i]) < kLongAxis) continue;
    const std::optional<Dim> step = slope(offset, factors.variable(factors.parallel.size() + i));
    if (!step || typical(*step) <= loaded) return false;
    scattered = true;
  }
  return scattered;
}

/// Takes `element` to the value behind its views. Gives the last view that repeats no element of that.
Value follow_views(Element& element) {
  Value last = element.value;
  while (element.value->op->is_view()) {
    const bool repeats = element.value->is(Primitive::kBroadcast) || element.value->is(Primitive::kWindow);
    element = through_view(element);
    if (repeats) last = element.value;
  }
  return last;
}

Values under_sum(const Node& anchor) {
  const Factors factors = anchor.factors();
  const double reads = typical(product(factors.parallel)) * typical(product(factors.reduced));
  Values staged;
  for (std::size_t i = 0; i < anchor.operands.size(); ++i) {
    if (ops::is_packed(anchor.operands[i].node())) continue;
    Element element{anchor.operands[i], factors.operands[i]};
    Value candidate = follow_views(element);
    if (candidate == element.value) continue;
    const double reuse = reads / typical(product(candidate.shape()));
    Dim offset = flatten(element.index, element.value.shape());
    if (const std::int64_t word = ops::word_length(anchor); word > 1) {
      const Dim within = factors.operands[i].back();
      const bool is_whole = slope(offset, within) == 1;
      const std::optional<Dim> words = exact_div(offset - within, word);
      if (is_whole) offset = words.value_or(offset - within);
      if (!is_whole) {
        staged.push_back(candidate);
        continue;
      }
    }
    if (reuse >= 1 && is_tangled(offset, factors)) {
      // Before the axes are merged, the copy can still be seen to be a transposition.
      while (candidate->is(Primitive::kReshape)) candidate = candidate->operands[0];
      staged.push_back(candidate);
    } else if ((reuse >= kLeastReuse && gathers_columns(offset, factors)) ||
               (reuse >= kLeastReuseOfScattered && is_scattered(offset, factors))) {
      staged.push_back(candidate);
    }
  }
  return staged;
}

/// A gather that takes each slice several times, as a resize does.
bool is_table_to_stage(const Node& gather) {
  const Value table = gather.operands[0];
  if (!table->is(Primitive::kTranspose) || column_axis(table.shape()) < std::ssize(gather.operands) - 1) return false;
  if (typical(product(gather.types[0].shape)) < 2 * typical(product(table.shape()))) return false;
  const Factors factors = table->factors();
  return gathers_columns(flatten(factors.operands[0], table->operands[0].shape()), factors);
}

/// The rows that a sparse matrix picks must each be in one piece.
Values table_to_stage(Value table) {
  while (table->is(Primitive::kReshape)) table = table->operands[0];
  return table->op->is_view() ? Values{table} : Values();
}

/// A broadcast of what is itself a repeat: of each group's mean for its channels, say.
bool is_repeat_to_stage(const Node& broadcast) {
  Value x = broadcast.operands[0];
  if (typical(product(broadcast.types[0].shape)) < kLeastReuseOfScattered * typical(product(x.shape()))) return false;
  if (!x->is(Primitive::kReshape)) return false;
  while (x->is(Primitive::kReshape) || x->is(Primitive::kTranspose)) x = x->operands[0];
  return x->is(Primitive::kBroadcast);
}

}  // namespace

Values views_to_stage(const Node& node) {
  switch (node.op->primitive) {
    case Primitive::kContract:
    case Primitive::kReduce: return under_sum(node);
    case Primitive::kSparseProduct: return table_to_stage(node.operands[3]);
    case Primitive::kGather: return is_table_to_stage(node) ? Values{node.operands[0]} : Values();
    case Primitive::kBroadcast: return is_repeat_to_stage(node) ? Values{node.operands[0]} : Values();
    default: return {};
  }
}

Packing packing_of(const Node& contraction, std::int64_t width) {
  const Factors factors = contraction.factors();
  Element left{contraction.operands[0], factors.operands[0]};
  while (left.value->op->is_view()) left = through_view(left);
  const Dim offset = flatten(left.index, left.value.shape());

  const ops::Einsum spec = ops::Einsum::of(contraction);
  Packing packing{.column_axis = static_cast<std::int64_t>(spec.right.find(spec.result.back())), .width = width};
  for (std::int64_t axis = 0; axis < std::ssize(spec.right); ++axis) {
    if (axis == packing.column_axis) continue;
    (spec.result.find(spec.right[axis]) == std::string::npos ? packing.depth_axes : packing.batch_axes).push_back(axis);
  }
  std::ranges::sort(packing.depth_axes, {}, [&](std::int64_t axis) {
    const Dim& variable = factors.operands[1][axis];
    return std::pair(variable.atom() ? -typical(slope(offset, variable).value_or(0)) : 0, axis);
  });
  return packing;
}

bool turns_over(Value x) {
  if (!x->is(Primitive::kTranspose) || typical(product(x.shape())) < kLeastTurnedOver) return false;
  const Factors factors = x->factors();
  return gathers_columns(flatten(factors.operands[0], x->operands[0].shape()), factors);
}

bool is_widening(Value value) {
  for (int maps = 0; maps < kMostWideningMaps && value->is(Primitive::kMap); ++maps) {
    if (value->is(Function::kCast)) return size_of(value->operands[0].dtype()) < size_of(value.dtype());
    Values varying = value->operands;
    std::erase_if(varying, [](Value operand) { return operand->is(Primitive::kBroadcast); });
    if (varying.size() != 1 || info(*value->op->function).cost > info(Function::kDiv).cost) return false;
    value = varying[0];
  }
  return false;
}

bool keeps_columns(Value anchor, const std::vector<const Node*>& views) {
  const std::int64_t column = column_axis(anchor.shape());
  if (column < 0 || views.empty()) return true;
  const Factors factors{anchor.shape()};
  Element element{anchor, factors.result_index()};
  for (const Node* view : views) {
    element = seen_by(*view, element);
    for (std::int64_t axis = 0; is_crop(*view) && axis < element.value.rank(); ++axis) {
      const bool shortens = element.value.dim(axis) != view->operands[0].dim(axis);
      if (shortens && mentions(element.index[axis], factors.variable(column))) return false;
    }
  }
  const Dim offset = flatten(element.index, element.value.shape());
  return stride_along(offset, factors.variable(column), kShortestRun) == Stride::kUnit;
}

}  // namespace kiln::lower
