#include "ops/batch_blocks.h"

#include <algorithm>

#include "ops/borders.h"
#include "ops/control.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

void expect_blocks(Value x, const Ints& block, const Shape& margins) {
  if (x.rank() <= std::ssize(block) || margins.size() != 2 * block.size() ||
      std::ranges::any_of(block, [](std::int64_t size) { return size < 1; })) {
    fail("blocks of ", block, " with the margins ", margins, " do not suit ", x.shape());
  }
}

/// Adds the margins, or with a `sign` of -1 takes them off.
Value with_margins(Value x, const Shape& margins, int sign) {
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < margins.size(); ++i) (i % 2 == 0 ? before : after)[1 + i / 2] = margins[i] * sign;
  return pad_or_crop(x, scalar_like(x, 0), before, after);
}

/// From [batch, block 1, place 1, block 2, place 2..., others...] to [places..., batch, blocks..., others...].
Ints places_first(std::int64_t spatial, std::int64_t rank) {
  Ints order;
  for (std::int64_t i = 0; i < spatial; ++i) order.push_back(2 + 2 * i);
  order.push_back(0);
  for (std::int64_t i = 0; i < spatial; ++i) order.push_back(1 + 2 * i);
  for (std::int64_t axis = 1 + 2 * spatial; axis < rank; ++axis) order.push_back(axis);
  return order;
}

}  // namespace

Value space_to_batch(Value x, const Ints& block, const Shape& margins) {
  expect_blocks(x, block, margins);
  x = with_margins(x, margins, 1);
  Shape split = x.shape();
  Shape shape = x.shape();
  for (std::size_t i = 0; i < block.size(); ++i) {
    require(x.graph(), mod(x.dim(1 + i), block[i]), {"cannot cut ", x.shape(), cat(" into blocks of ", block)});
    split[1 + 2 * i] = shape[1 + i] = floor_div(x.dim(1 + i), block[i]);
    split.insert(split.begin() + 2 + 2 * i, block[i]);
    shape[0] = shape[0] * block[i];
  }
  return reshape(transpose(reshape(x, split), places_first(block.size(), split.size())), shape);
}

Value batch_to_space(Value x, const Ints& block, const Shape& margins) {
  expect_blocks(x, block, margins);
  Shape shape = x.shape();
  shape[0] = floor_div(shape[0], product(to_shape(block)));
  Shape split = shape;
  split.insert(split.begin(), block.begin(), block.end());
  for (std::size_t i = 0; i < block.size(); ++i) shape[1 + i] = shape[1 + i] * block[i];
  const Ints order = inverse_permutation(places_first(block.size(), split.size()));
  return with_margins(reshape(transpose(reshape(x, split), order), shape), margins, -1);
}

}  // namespace kiln::ops
