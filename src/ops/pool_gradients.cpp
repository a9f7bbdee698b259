// Along an axis of stride s, the element at s*q + r can be only in the windows q + first to q + last, whatever the
// phase r. So the terms of the sum are [batch, (q, r) for each spatial axis, channels, a neighbour for each spatial
// axis].
#include "ops/pool_gradients.h"

#include "ops/ops.h"

namespace kiln::ops {
namespace {

class Overlaps {
 public:
  Overlaps(const Shape& image, const Shape& sizes, const Sliding& sliding)
      : image_(image), sliding_(sliding), spatial_(std::ssize(sizes)), terms_{image[0]} {
    for (std::int64_t i = 0; i < spatial_; ++i) {
      const std::int64_t stride = sliding.strides[i];
      reaches_.push_back((sizes[i] - 1) * sliding.dilations[i] + 1);
      firsts_.push_back(floor_div(sliding.before[i] - reaches_[i], stride) + 1);
      neighbours_.push_back(floor_div(sliding.before[i] + stride - 1, stride) - firsts_[i] + 1);
      terms_.insert(terms_.end(), {ceil_div(image[i + 2], stride), stride});
    }
    terms_.push_back(image[1]);
    terms_.insert(terms_.end(), neighbours_.begin(), neighbours_.end());
  }

  /// For each term, what `x` has for its window, or zero if there is no such window.
  Value of_window(Value x) const {
    Shape before(2);
    Shape after(2);
    Ints phases;
    for (std::int64_t i = 0; i < spatial_; ++i) {
      before.push_back(-firsts_[i]);
      after.push_back(terms_[1 + 2 * i] + neighbours_[i] - 1 + firsts_[i] - x.dim(i + 2));
      phases.push_back(2 + 2 * i);
    }
    x = move_axis(pad_or_crop(x, scalar_like(x, 0), before, after), 1, -1);
    const Ints ones(spatial_, 1);
    return broadcast_to(expand_dims(window(x, axes_between(1, 1 + spatial_), neighbours_, ones, ones), phases), terms_);
  }

  /// Of each term's element, row-major among the spatial axes.
  Value position(Graph& graph) const {
    Value flat = dimension(graph, 0);
    for (std::int64_t i = 0; i < spatial_; ++i) {
      const Value along = counting(graph, 1 + 2 * i) * sliding_.strides[i];
      flat = flat * dimension(graph, image_[i + 2]);
      flat = flat + along;
      flat = flat + counting(graph, 2 + 2 * i);
    }
    return flat;
  }

  /// Whether each term's element is one of its window.
  Value is_inside(Graph& graph) const {
    Value inside = scalar(graph, DType::kBool, 1);
    for (std::int64_t i = 0; i < spatial_; ++i) {
      const std::int64_t stride = sliding_.strides[i];
      const Value start = counting(graph, 2 * spatial_ + 2 + i) * stride;
      const Value phase = counting(graph, 2 + 2 * i);
      const Value offset = phase + dimension(graph, sliding_.before[i] - firsts_[i] * stride) - start;
      const Value zero = scalar_like(offset, 0);
      const Value gap = map(Function::kRem, {offset, scalar_like(offset, sliding_.dilations[i])});
      for (const Value& test :
           {less_equal(zero, offset), less(offset, dimension(graph, reaches_[i])), equal(gap, zero)})
        inside = map(Function::kAnd, {inside, test});
    }
    return inside;
  }

  /// The image in which each element is the sum of those of its terms that `count`.
  Value total(Value terms, Value count) const {
    terms = where(count, terms, scalar_like(terms, 0));
    const Ints neighbours = axes_between(2 * spatial_ + 2, terms.rank());
    Shape whole{image_[0]};
    for (std::int64_t i = 0; i < spatial_; ++i) whole.push_back(terms_[1 + 2 * i] * terms_[2 + 2 * i]);
    whole.push_back(image_[1]);
    const Value image = move_axis(reshape(product(neighbours_) == 1 ? terms : sum(terms, neighbours), whole), -1, 1);
    return slice(image, Shape(image.rank()), Ints(image.rank(), 1), image_);
  }

 private:
  /// The index along one axis of the terms.
  Value counting(Graph& graph, std::size_t axis) const {
    Shape shape(terms_.size() - axis, 1);
    shape[0] = terms_[axis];
    return reshape(iota(graph, shape[0]), shape);
  }

  const Shape& image_;
  const Sliding& sliding_;
  const std::int64_t spatial_;
  Shape terms_;
  Shape reaches_;
  Shape firsts_;
  Shape neighbours_;
};

}  // namespace

Value sum_pool_gradient(Value gradient, const Shape& image, const Shape& sizes, const Sliding& sliding) {
  const Overlaps overlaps(image, sizes, sliding);
  const Value terms = overlaps.of_window(gradient);
  return overlaps.total(terms, overlaps.is_inside(gradient.graph()));
}

Value max_pool_gradient(Value gradient, Value positions, const Shape& image, const Shape& sizes,
                        const Sliding& sliding) {
  const Overlaps overlaps(image, sizes, sliding);
  const Value chosen = overlaps.of_window(positions);
  const Value terms = overlaps.of_window(gradient);
  return overlaps.total(terms, equal(chosen, cast(overlaps.position(gradient.graph()), chosen.dtype())));
}

}  // namespace kiln::ops
