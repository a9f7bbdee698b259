// The arguments of keras.ops and of TensorFlow's functions, each of which may be a tensor or plain numbers.
#pragma once

#include "import/keras/layers/layers.h"

namespace kiln::keras {

Value as_tensor(Call& call, const Datum& argument);
/// The first argument.
Value subject(Call& call);
/// The same as a float: integers become float32.
Value float_subject(Call& call);
/// In one type, in which Python's numbers have a say only if they are of a higher kind.
Values promoted(Call& call, const Datum::List& arguments);
/// The first two arguments, promoted.
Values operand_pair(Call& call);
/// The items of the first argument, promoted.
Values operand_list(Call& call);

/// An integer or several, in tensors, lists or both.
Shape as_dims(Call& call, const Datum& argument);
/// The same where they must be constants.
Ints as_integers(Call& call, const Datum& argument);
/// The attribute of that name, or else `fallback`.
DType dtype_argument(Call& call, std::string_view name, DType fallback);

}  // namespace kiln::keras
