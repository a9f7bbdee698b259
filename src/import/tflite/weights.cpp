#include "import/tflite/weights.h"

#include <algorithm>
#include <cstring>

#include "ops/fixed_point.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "support/error.h"

namespace kiln::tflite {
namespace {

using namespace ops;

/// TFLite counts a tensor's elements in an int32.
constexpr std::int64_t kMostElements = INT32_MAX;

/// Walks the tree of a sparse tensor, and copies each leaf to its place.
class Densifier {
 public:
  explicit Densifier(const Declared& tensor) : tensor_(tensor), levels_(tensor.sparsity->levels) {
    const auto& [order, blocked_axes, levels] = *tensor.sparsity;
    const std::int64_t rank = tensor.shape.size();
    const std::int64_t depth = rank + blocked_axes.size();
    expect(levels.size() == depth && std::ranges::is_permutation(order, axes_between(0, depth)));
    extents_ = tensor.shape;
    strides_ = to_ints(dense_strides(to_shape(tensor.shape)));
    for (const std::int64_t axis : blocked_axes) {
      const std::int64_t size = levels[std::ranges::find(order, std::ssize(extents_)) - order.begin()].extent;
      expect(axis >= 0 && axis < rank && size > 0 && extents_[axis] % size == 0);
      extents_.push_back(size);
      strides_.push_back(strides_[axis]);
      extents_[axis] /= size;
      strides_[axis] *= size;
    }
    extents_ = permuted(extents_, order);
    strides_ = permuted(strides_, order);
  }

  Tensor dense() && {
    const std::int64_t count = product(to_shape(tensor_.shape)).value();
    expect(count <= kMostElements && tensor_.packed_bits == 0);
    dense_.resize(count * size_of(tensor_.dtype));
    if (count > 0) visit(0, 0, 0);
    return {tensor_.dtype, tensor_.shape, std::move(dense_)};
  }

 private:
  static void expect(bool condition) {
    if (!condition) fail("its sparse encoding is damaged");
  }

  void visit(std::size_t depth, std::int64_t node, std::int64_t place) {
    if (depth == levels_.size()) {
      const std::int64_t size = size_of(tensor_.dtype);
      expect((node + 1) * size <= tensor_.bytes.size());
      std::memcpy(&dense_[place * size], &tensor_.bytes[node * size], size);
      return;
    }
    const Sparsity::Level& level = levels_[depth];
    const std::int64_t extent = extents_[depth];
    expect(!level.compressed || node + 1 < level.starts.size());
    const std::int64_t first = level.compressed ? level.starts[node] : node * extent;
    const std::int64_t end = level.compressed ? level.starts[node + 1] : first + extent;
    expect(!level.compressed || (first >= 0 && end <= std::ssize(level.coordinates)));
    for (std::int64_t child = first; child < end; ++child) {
      const std::int64_t coordinate = level.compressed ? level.coordinates[child] : child - first;
      expect(coordinate >= 0 && coordinate < extent);
      visit(depth + 1, child, place + coordinate * strides_[depth]);
    }
  }

  const Declared& tensor_;
  const std::vector<Sparsity::Level>& levels_;
  Ints extents_;  // by level, as are the strides
  Ints strides_;
  std::vector<std::byte> dense_;
};

/// The first element is in the low bits of a byte.
Value unpacked(Value bytes, int bits, const Shape& shape) {
  const Value spare = scalar_like(bytes, 8 - bits);
  const Value above = spare - cast(iota(bytes.graph(), 8 / bits), bytes.dtype()) * bits;
  const Value elements = shift_right(shift_left(expand_dims(bytes, {1}), above), spare);
  return reshape(slice_axis(flattened(elements), 0, 0, product(shape)), shape);
}

}  // namespace

void expect_supported(const Declared& tensor) {
  if (tensor.kind != Declared::Kind::kUnsupported) return;
  unsupported("the tensor ", quote(tensor.name), " has the type ", tensor.type_name, ", which is not supported");
}

bool is_weight(const Declared& tensor) {
  return !tensor.bytes.empty() || tensor.sparsity || std::ranges::count(tensor.shape, 0) > 0;
}

Value weight(Graph& graph, const Model& model, const Declared& tensor) {
  expect_supported(tensor);
  try {
    if (std::ranges::any_of(tensor.shape, [](std::int64_t extent) { return extent < 0; })) {
      fail("the shape ", tensor.shape, " has a negative extent");
    }
    if (tensor.sparsity) return constant(graph, Densifier(tensor).dense());
    const Shape shape = to_shape(tensor.shape);
    const int bits = tensor.packed_bits ? tensor.packed_bits : 8 * size_of(tensor.dtype);
    const std::int64_t size = ceil_div(product(shape) * bits, 8).value();
    // A buffer may be padded.
    const auto bytes = tensor.bytes.first(std::min<std::size_t>(size, tensor.bytes.size()));
    if (!tensor.packed_bits) return constant(graph, {tensor.dtype, tensor.shape, bytes, model.owner});
    return unpacked(constant(graph, {tensor.dtype, {size}, bytes, model.owner}), bits, shape);
  } catch (const Error& error) {
    throw error.within(cat("the tensor ", quote(tensor.name)));
  }
}

}  // namespace kiln::tflite
