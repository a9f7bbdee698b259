// Reductions of the slices that have the same number.
#include "ops/segments.h"

#include "import/tensorflow/operators/operators.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

/// The input at `position`, or if there is none just enough for `numbers`.
Dim segment_total(Call& call, Value numbers, std::size_t position) {
  if (call.optional_input(position)) return extent_from(call, position);
  return call.evaluator().extents(segment_count(numbers))[0];
}

template <Function kCombiner>
Value combine_segments(Call& call) {
  return reduce_segments(kCombiner, call.input(0), call.input(1), segment_total(call, call.input(1), 2));
}

/// The first versions give zero for a segment that is empty.
template <Function kExtreme>
Value extremes_or_zeros(Call& call) {
  const Value extremes = combine_segments<kExtreme>(call);
  const Value sizes = segment_sizes(call.input(0), call.input(1), extremes.dim(0));
  return where(cast(sizes, DType::kBool), extremes, scalar_like(extremes, 0));
}

enum class Divisor { kOne, kSize, kRootOfSize };

Value divided_sums(Value x, Value numbers, const Dim& count, Divisor divisor) {
  const Value wide = cast(x, compute_type(x.dtype()));
  const Value sums = reduce_segments(kAdd, wide, numbers, count);
  if (divisor == Divisor::kOne) return cast(sums, x.dtype());
  const Value sizes = maximum(segment_sizes(wide, numbers, count), scalar_like(wide, 1));
  return cast(sums / (divisor == Divisor::kSize ? sizes : sqrt(sizes)), x.dtype());
}

Value segment_means(Call& call) {
  return divided_sums(call.input(0), call.input(1), segment_total(call, call.input(1), 2), Divisor::kSize);
}

/// Of the rows that the second input picks.
template <Divisor kDivisor>
Value sum_picked_rows(Call& call) {
  call.ignore("sparse_gradient");
  const Value rows = gather(call.input(0), {call.input(1)});
  return divided_sums(rows, call.input(2), segment_total(call, call.input(2), 3), kDivisor);
}

}  // namespace

Operators segment_operators() {
  return {
      {"SegmentMax", extremes_or_zeros<kMax>},
      {"SegmentMaxV2", combine_segments<kMax>},
      {"SegmentMean", segment_means},
      {"SegmentMin", extremes_or_zeros<kMin>},
      {"SegmentMinV2", combine_segments<kMin>},
      {"SegmentProd", combine_segments<kMul>},
      {"SegmentProdV2", combine_segments<kMul>},
      {"SegmentSum", combine_segments<kAdd>},
      {"SegmentSumV2", combine_segments<kAdd>},
      {"SparseSegmentMean", sum_picked_rows<Divisor::kSize>},
      {"SparseSegmentMeanWithNumSegments", sum_picked_rows<Divisor::kSize>},
      {"SparseSegmentSqrtN", sum_picked_rows<Divisor::kRootOfSize>},
      {"SparseSegmentSqrtNWithNumSegments", sum_picked_rows<Divisor::kRootOfSize>},
      {"SparseSegmentSum", sum_picked_rows<Divisor::kOne>},
      {"SparseSegmentSumWithNumSegments", sum_picked_rows<Divisor::kOne>},
      {"UnsortedSegmentMax", combine_segments<kMax>},
      {"UnsortedSegmentMin", combine_segments<kMin>},
      {"UnsortedSegmentProd", combine_segments<kMul>},
      {"UnsortedSegmentSum", combine_segments<kAdd>},
  };
}

}  // namespace kiln::tensorflow
