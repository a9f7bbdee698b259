// The operators that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include "import/converters.h"
#include "import/pytorch/call.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::pytorch {

/// When a result is a view of the argument `self`, so that a write to either changes both.
enum class Sharing {
  kNever,
  kAlways,
  kIfStridesAllow,  // as for reshape
  kIfUnchanged,     // as for contiguous: if it has nothing to do
};

/// One row serves every overload, and the form that works in place.
struct Operator : Converter<Call> {
  Operator(std::string_view name, decltype(function) function, Sharing sharing = Sharing::kNever)
      : Converter{name, function}, sharing(sharing) {}

  Sharing sharing;
};

bool is_known(const Statement& statement);
bool may_give_view(const Statement& statement);
/// For a statement that is known.
const Operator& operator_for(const Call& call);
/// The converter for real numbers.
const Operator& real_operator_for(const Statement& statement);

using Operators = std::vector<Operator>;
Operators activation_operators();
Operators arithmetic_operators();
Operators attention_operators();
Operators backward_operators();
Operators complex_operators();
Operators control_operators();
Operators fourier_operators();
Operators indexing_operators();
Operators joining_operators();
Operators linear_operators();
Operators logic_operators();
Operators loss_operators();
Operators normalization_operators();
Operators ordering_operators();
Operators quantization_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resampling_operators();
Operators scatter_operators();
Operators slice_operators();
Operators source_operators();
Operators unary_operators();
Operators view_operators();
Operators windowed_operators();

/// A function of Python's on symbolic numbers.
Value python_function(Call& call);

inline ops::KeepDims keep_dims(Call& call) { return ops::KeepDims(call.flag("keepdim")); }
/// The argument `dim`, which is one axis or several. None means all.
Ints reduced_axes(Call& call, Value x);
/// A view of the diagonal that `offset`, `dim1` and `dim2` name, as the last axis.
Value diagonal_of(Value x, const Dim& offset, std::int64_t first, std::int64_t second);
/// How the windows of a convolution or a pool move. `strides` is for when the argument is absent.
ops::Sliding sliding_of(Call& call, std::size_t spatial, const Ints& strides = {1});
ops::Pooling pooling_of(Call& call, std::size_t spatial);
/// Zeros, with each element of `x` at its row-major position in a plane of `extents`: the last axes.
Value put_in_planes(Value x, Value positions, const Shape& extents, std::optional<Function> combiner);

}  // namespace kiln::pytorch
