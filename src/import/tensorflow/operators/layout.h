// Where the images of a node have their channels, and how its windows move.
#pragma once

#include "import/tensorflow/call.h"
#include "ops/channels_last.h"

namespace kiln::tensorflow {

/// What the attribute `data_format` says.
class Layout {
 public:
  explicit Layout(Call& call);

  std::int64_t channel_axis() const { return channels_first_ ? 1 : -1; }
  Value to_channels_last(Value x) const;
  Value from_channels_last(Value x) const;
  Value to_channels_first(Value x) const;
  Value from_channels_first(Value x) const;

  /// A list with an element for each axis of an image of that rank, in the order that has the channels last.
  Ints channels_last(const Ints& list, std::int64_t rank) const;
  /// Its elements for the spatial axes. The other two have to be `neutral`.
  Ints spatial(const Ints& list, std::int64_t rank, std::int64_t neutral = 1) const;

 private:
  bool channels_first_;
};

/// From the attributes `padding` and `explicit_paddings`, and lists with an element for each axis. The dilations may be
/// empty.
ops::channels_last::Sweep sweep_of(Call& call, std::int64_t rank, const Ints& strides, const Ints& dilations = {});

}  // namespace kiln::tensorflow
