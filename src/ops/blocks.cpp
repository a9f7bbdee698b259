#include "ops/blocks.h"

#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {

namespace {

void expect_blocks(Value x, std::int64_t size) {
  if (x.rank() != 4 || size < 1) fail("cannot take blocks of ", size, " in ", x.shape());
}

}  // namespace

Value depth_to_space(Value x, std::int64_t size, DepthOrder order) {
  expect_blocks(x, size);
  const Dim channels = floor_div(x.dim(1), Dim(size) * size);
  const Value blocks =
      order == DepthOrder::kChannelFirst
          ? transpose(reshape(x, {x.dim(0), channels, size, size, x.dim(2), x.dim(3)}), {0, 1, 4, 2, 5, 3})
          : transpose(reshape(x, {x.dim(0), size, size, channels, x.dim(2), x.dim(3)}), {0, 3, 4, 1, 5, 2});
  return reshape(blocks, {x.dim(0), channels, x.dim(2) * size, x.dim(3) * size});
}

Value space_to_depth(Value x, std::int64_t size, DepthOrder order) {
  expect_blocks(x, size);
  const Dim rows = floor_div(x.dim(2), size);
  const Dim columns = floor_div(x.dim(3), size);
  const Value blocks = transpose(reshape(x, {x.dim(0), x.dim(1), rows, size, columns, size}),
                                 order == DepthOrder::kChannelFirst ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4});
  return reshape(blocks, {x.dim(0), x.dim(1) * size * size, rows, columns});
}

}  // namespace kiln::ops
