// One element of a formula, as one thread computes it.
#pragma once

#include "lower/formula.h"
#include "lower/gpu/frame.h"

namespace kiln::lower::gpu {

/// No thread may leave before a barrier. So one that finds an index out of range reports it, and takes the
/// rest of the element's loads for zeros. It still stores its result, since later kernels run too, and may count on a
/// clamp.
class Evaluation {
 public:
  /// `coordinates` are the first of the formula's variables. Where `mask` is false, nothing is touched or reported.
  Evaluation(Frame& frame, const Formula& formula, Index coordinates, Register mask = {});

  Register value(int term);
  /// The anchor's summands, combined into `total`.
  Register added_to(Register total);
  /// The offset that the result goes to.
  Dim destination();

  /// Computes the result, from the anchor's `total` if there is one, and stores it.
  void finish(Register total = {});
  void store(Register x);

 private:
  Register compute(const Term& term);
  Register check_position(const Term& term, Register index);
  loop::Address address_of(const Access& access);

  Frame& frame_;
  loop::Builder& builder_;
  const Formula& formula_;
  Index coordinates_;
  Register mask_;
  Register exists_;  // the mask before any index was checked
  Register total_;
  std::map<int, Register> values_;
};

/// What leaves a total of `dtype` as it is.
Register identity(Frame& frame, Function combiner, DType dtype);

/// The load under `term` that repeats least, and so is worth reading in order. Null if there is none.
const Access* main_access(const Formula& formula, int term);
/// Whether consecutive values of `variable` lie next to each other there, at least for a while.
bool is_contiguous(const Access* access, const Dim& variable);

/// The reduced axes as one, in the order in which `guide` lies in memory.
class Depth {
 public:
  Depth(const Formula& formula, const Access* guide);

  Dim extent() const { return product(extents_); }
  /// The variable of the last axis, or 0.
  Dim innermost() const { return variables_.empty() ? 0 : variables_.back(); }
  /// `coordinates`, with the reduced variables of the position `k`.
  Index at(Index coordinates, const Dim& k) const;
  /// A loop for each axis, which needs no division.
  void for_each(Frame& frame, Index coordinates, const std::function<void(const Index&)>& body) const;

 private:
  int variable_count_;
  Shape variables_;
  Shape extents_;
};

}  // namespace kiln::lower::gpu
