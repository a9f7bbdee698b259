// Sparse matrices.
#include <algorithm>

#include "import/shaping.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "trace/library.h"
#include "trace/operands.h"
#include "trace/sparse_argument.h"

namespace kiln::trace {
namespace {

using namespace ops;

/// A trace has no target, so this is for the smallest second level that a CPU is likely to have.
constexpr std::int64_t kCacheBytes = 512 * 1024;

DType common_type(Value dense, const Sparse& matrix) {
  Promotion promotion;
  promotion.meet(dense);
  promotion.meet(scalar(dense.graph(), matrix.dtype(), 0));
  return promotion.result();
}

/// `x` [..., k] times the transpose of `matrix`.
Value times_transposed(Value x, const Sparse& matrix) {
  const Message mismatch{"cannot multiply ", x.shape(), " by the transpose of the sparse ", matrix.shape};
  require(x.graph(), x.rank() == 0 || matrix.shape.size() != 2, mismatch);
  require(x.graph(), x.dim(-1) - matrix.shape[1], mismatch);
  const DType dtype = common_type(x, matrix);
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  x = reshape(cast(x, dtype), {product(shape), matrix.shape[1]});
  shape.push_back(matrix.shape[0]);

  std::optional<SparseRows> rows = matrix.rows;
  if (const std::optional<SparseTensor>& entries = matrix.entries) {
    // To sort them would take longer than the product.
    if (!is_constant(entries->coordinates[0]))
      return reshape(transpose(scatter_product(*entries, transpose(x, {1, 0})), {1, 0}), shape);
    rows = sorted_into_rows(expand_dims(entries->values, {1, 2}), entries->coordinates[0], entries->coordinates[1],
                            matrix.shape[0]);
  }
  rows->blocks = cast(rows->blocks, dtype);
  return reshape(times_sparse(x, *rows, sparse_panel(x, kCacheBytes)), shape);
}

Value sparse_dense(Draft& draft, const Argument& first, const Argument& second, bool sparse_lhs) {
  const bool is_swapped = first.as<Group>() && first.as<Group>()->kind == Group::Kind::kDict;
  if (is_swapped && !sparse_lhs) fail("the dense operand comes first, unless sparse_lhs is set");
  const Value x = as_tensor(draft, is_swapped ? second : first);
  const Value y = times_transposed(x, read({draft}, is_swapped ? first : second, As<Sparse>()));
  return sparse_lhs && y.rank() > 1 ? move_axis(y, -1, -2) : y;
}

Argument transposed(const Sparse& matrix) {
  Sparse result = matrix;
  std::ranges::reverse(result.shape);
  if (result.entries) {
    std::ranges::reverse(result.entries->coordinates);
    return to_argument(result);
  }
  const auto& [blocks, positions, offsets] = *matrix.rows;
  result.rows = sorted_into_rows(transpose(blocks, {0, 2, 1}), cast(positions, DType::kInt64),
                                 matrix.rows->block_rows(), floor_div(matrix.shape[1], blocks.dim(2)));
  return to_argument(result);
}

Value added(Value x, const Sparse& matrix) {
  const DType dtype = common_type(x, matrix);
  const SparseTensor entries = matrix.as_entries();
  x = require_shape(x, matrix.shape, {"cannot add ", x.shape(), " and the sparse ", matrix.shape});
  return scatter(cast(x, dtype), cast(entries.values, dtype), entries.coordinates,
                 dtype == DType::kBool ? Function::kOr : Function::kAdd);
}

Value densified(Draft& draft, const Sparse& matrix, const Operand& fill) {
  const SparseTensor entries = matrix.as_entries();
  const Value background = broadcast_to(as_scalar(as_tensor(draft, fill, matrix.dtype())), matrix.shape);
  if (uniform_value(background) == 0) return added(background, matrix);
  return added(scatter(background, full(draft.graph(), entries.values.type(), 0), entries.coordinates), matrix);
}

Value convolved(Value x, const Sparse& weight, std::int64_t size, const std::string& layout) {
  const bool channels_first = option<bool>("layout", layout, {{"NCHW", true}, {"NHWC", false}});
  if (x.rank() != 4) fail("expected four axes, not ", x.shape());
  if (size < 1 || size % 2 == 0) fail("kernel_size must be odd");
  if (channels_first) x = move_axis(x, 1, -1);
  const Shape margins{0, size / 2, size / 2, 0};
  Value windows = window(pad(x, scalar_like(x, 0), margins, margins), {1, 2}, {size, size}, {1, 1}, {1, 1});
  if (!channels_first) windows = move_axis(windows, 3, -1);
  const Value y = times_transposed(reshape(windows, {x.dim(0), x.dim(1), x.dim(2), x.dim(3) * size * size}), weight);
  return channels_first ? move_axis(y, -1, 1) : y;
}

Argument reshaped(Draft& draft, const Sparse& matrix, const Shape& given) {
  const Shape shape = reshape_to(full(draft.graph(), {DType::kBool, matrix.shape}, 0), given).shape();
  return to_argument({.shape = shape, .entries = reshape(matrix.as_entries(), shape)});
}

Argument with_rows_filled(Draft& draft, const Sparse& matrix, const Operand& fill) {
  const FilledRows filled = fill_empty_rows(matrix.as_entries(), as_scalar(as_tensor(draft, fill, matrix.dtype())));
  return {
      Group{Group::Kind::kTuple, {to_argument({.shape = matrix.shape, .entries = filled.tensor}), filled.was_empty}}};
}

}  // namespace

Section sparse_section() {
  return {
      "Sparse matrices",
      "A sparse operand is one of SciPy's, or a dict with the names of its attributes: `data`, `indices`, `indptr` and "
      "`shape` for CSR and BSR, and `data`, `coords` and `shape` for COO, which may have any rank. A sparse result is "
      "such "
      "a dict. Indices need not be sorted, and repeated ones add up. A malformed matrix is an error.",
      {
          {"sparse_dense(dense, sparse, sparse_lhs=False)",
           "`dense @ sparse.T`, or with `sparse_lhs` `sparse @ dense.mT`, where the operands may come in either order.",
           sparse_dense},
          {"sparse_transpose(sparse)", "The transpose, in the same format.", transposed},
          {"sparse_add(dense, sparse)", "The sum, which is dense.", added},
          {"sparse_conv2d(x, weight, kernel_size=1, layout='NCHW')",
           "A convolution with a stride of one that keeps the image's size. Each row of `weight` is an output channel: "
           "[channels, height, width] flattened, or for 'NHWC' [height, width, channels].",
           convolved},
          {"sparse_to_dense(sparse, default_value=0)",
           "The dense tensor, with `default_value` where there is no entry.", densified},
          {"sparse_reshape(sparse, shape)", "The same elements in another shape, as COO. One size may be -1.",
           reshaped},
          {"sparse_fill_empty_rows(sparse, default_value=0)",
           "COO in the order of its rows, with an entry at the start of each that had none; and which those were.",
           with_rows_filled},
      }};
}

}  // namespace kiln::trace
