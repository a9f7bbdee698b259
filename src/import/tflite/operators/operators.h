// The operators that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include "import/converters.h"
#include "import/tflite/call.h"
#include "import/tflite/codes.h"
#include "ops/complex.h"
#include "ops/fixed_point.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::tflite {

using Operator = Converter<Call>;

/// Null if there is none.
const Operator* find_operator(std::string_view name, bool is_custom);

using Operators = std::vector<Operator>;
Operators activation_operators();
Operators arithmetic_operators();
Operators control_operators();
Operators conversion_operators();
Operators indexing_operators();
Operators linear_operators();
Operators lstm_operators();
Operators normalization_operators();
Operators pooling_operators();
Operators recurrent_operators();
Operators reduction_operators();
Operators resize_operators();
Operators shape_operators();
Operators slicing_operators();
Operators source_operators();
Operators stablehlo_operators();
Operators suppression_operators();
/// These are custom operators.
Operators custom_detection_operators();
Operators custom_linear_operators();
Operators custom_speech_operators();

/// The scalar code that stands for zero in a tensor like the first output.
Value zero_code(Call& call);

/// Fails unless `x` has that rank.
void expect_exact_rank(Value x, std::int64_t rank);

/// A complex number is held as the bits of both its parts.
ops::Complex complex_parts(Value x);
Value complex_of(const ops::Complex& z);

}  // namespace kiln::tflite
