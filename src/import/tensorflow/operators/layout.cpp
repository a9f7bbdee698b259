#include "import/tensorflow/operators/layout.h"

#include <algorithm>

#include "ops/views.h"

namespace kiln::tensorflow {

Layout::Layout(Call& call)
    : channels_first_(call.choice<bool>("data_format", {{"NHWC", false},
                                                        {"NDHWC", false},
                                                        {"CHANNELS_LAST", false},
                                                        {"NCHW", true},
                                                        {"NCDHW", true},
                                                        {"CHANNELS_FIRST", true}})) {}

Value Layout::to_channels_last(Value x) const { return ops::move_axis(x, channel_axis(), -1); }
Value Layout::from_channels_last(Value x) const { return ops::move_axis(x, -1, channel_axis()); }
Value Layout::to_channels_first(Value x) const { return ops::move_axis(x, channel_axis(), 1); }
Value Layout::from_channels_first(Value x) const { return ops::move_axis(x, 1, channel_axis()); }

Ints Layout::channels_last(const Ints& list, std::int64_t rank) const {
  if (rank < 3 || std::ssize(list) != rank) fail(list, " does not suit images of rank ", rank);
  Ints ordered = list;
  if (channels_first_) std::rotate(ordered.begin() + 1, ordered.begin() + 2, ordered.end());
  return ordered;
}

Ints Layout::spatial(const Ints& list, std::int64_t rank, std::int64_t neutral) const {
  const Ints ordered = channels_last(list, rank);
  if (ordered.front() != neutral || ordered.back() != neutral) {
    unsupported("only ", neutral, " is supported for the batch and the channels in ", list);
  }
  return {ordered.begin() + 1, ordered.end() - 1};
}

ops::channels_last::Sweep sweep_of(Call& call, std::int64_t rank, const Ints& strides, const Ints& dilations) {
  enum Padding { kValid, kSame, kExplicit };
  const auto padding = call.choice<Padding>("padding", {{"VALID", kValid}, {"SAME", kSame}, {"EXPLICIT", kExplicit}});
  const Layout layout(call);
  ops::channels_last::Sweep sweep{.strides = layout.spatial(strides, rank), .same = padding == kSame};
  if (!dilations.empty()) sweep.dilations = layout.spatial(dilations, rank);
  const Ints amounts = call.integers("explicit_paddings", Ints());
  if (padding != kExplicit) return sweep;
  Ints before;
  Ints after;
  for (std::size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? before : after).push_back(amounts[i]);
  sweep.before = to_shape(layout.spatial(before, rank, 0));
  sweep.after = to_shape(layout.spatial(after, rank, 0));
  return sweep;
}

}  // namespace kiln::tensorflow
