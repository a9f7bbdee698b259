#include "passes/sampling.h"

#include <algorithm>

namespace kiln::passes {
namespace {

constexpr std::int64_t kSamples = 256;
/// A prime, so that the samples keep step with no row.
constexpr std::int64_t kStride = 1'000'003;
constexpr int kDeepest = 12;

double share_under(Value x, const std::function<bool(double)>& holds, int depth) {
  if (x->is(Primitive::kConstant)) {
    const Tensor& values = x->attributes.tensor("value");
    double count = 0;
    for (std::int64_t i = 0; i < kSamples && values.size() > 0; ++i)
      count += holds(values.float_at(i * kStride % values.size()));
    return count / kSamples;
  }
  if (depth == kDeepest || x->is(Primitive::kBroadcast)) return 0;
  double share = 0;
  for (const Value& operand : x->operands) share = std::max(share, share_under(operand, holds, depth + 1));
  return share;
}

}  // namespace

double sampled_share(Value weight, const std::function<bool(double)>& holds) { return share_under(weight, holds, 0); }

}  // namespace kiln::passes
