// Turns the terms of a formula into instructions.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "lower/access.h"
#include "lower/cpu/frame.h"

namespace kiln::lower {

/// A vector of elements of a formula.
struct Point {
  /// The value of each variable, in the first lane.
  Index coordinates;
  loop::Register mask;
  loop::Register accumulator;
};

class Evaluator {
 public:
  /// Vectors take `lanes` consecutive values of the variable `along`.
  Evaluator(Frame& frame, const Formula& formula, const Dim& along, int lanes);

  /// Each result is a scalar if it is the same in every lane.
  std::vector<loop::Register> evaluate(const std::vector<int>& terms, const Point& point);
  /// Combines the summands at `point` into `accumulator`. What that does to lanes outside the mask is undefined.
  loop::Register accumulate(loop::Register accumulator, const Point& point);
  /// Computes the formula's result and stores it.
  void write(const Point& point);
  /// Stores `x` as the formula's result.
  void write(loop::Register x, const Point& point);
  /// A vector that leaves an accumulator as it is.
  loop::Register identity();
  /// Computes what the result needs and is the same all along `row`, for the points of that row that follow.
  void hold(const Index& row);
  /// Points share their loads until this is called, which must be wherever a block begins or ends.
  void forget() { loads_.clear(); }

 private:
  /// One point, with the terms computed so far. Positions are added to its coordinates.
  struct Visit {
    Point point;
    std::map<int, loop::Register> values;
    Shape scattered;  // the variables of positions that differ between lanes
  };

  Visit begin(const Point& point) const;
  loop::Register evaluate(int term, Visit& visit);
  loop::Register compute(const Term& term, Visit& visit);
  loop::Register word(int term, const Point& point);
  bool picks_by_lane(const Term& term, const Visit& visit);
  loop::Register pick_by_lane(const Term& term, const Visit& visit);
  bool reuses_divisor(const Term& term) const;
  loop::Register check_position(const Term& term, loop::Register index, Visit& visit);
  loop::Register load(const Access& access, DType dtype, const Visit& visit);
  loop::Register load_irregular(const Access& access, DType dtype, const Visit& visit, loop::Register mask);
  void store(loop::Register x, const Visit& visit);
  Stride stride_of(const Dim& offset, const Visit& visit);
  /// `dim` at the point: in the first lane, or in all of them if its stride is irregular.
  Dim at(const Dim& dim, const Visit& visit, Stride stride);
  /// In elements of `dtype`, which may be words of those of the access.
  loop::Address address(const Access& access, DType dtype, const Visit& visit, Stride stride);

  Frame& frame_;
  loop::Builder& builder_;
  const Formula& formula_;
  const Dim along_;
  const int lanes_;
  Visit held_;
  std::map<Dim, Stride, DimOrder> strides_;
  /// By base, type, stride and mask, and then by offset.
  std::map<std::tuple<int, DType, Stride, int>, std::map<Dim, loop::Register, DimOrder>> loads_;
};

}  // namespace kiln::lower
