// Arithmetic on constants, which are held as `Opcode::kConstant` holds them.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/scalar.h"

namespace kiln::loop {

/// These convert as `Function::kCast` does.
std::int64_t integer_constant(DType dtype, std::int64_t value);
std::int64_t float_constant(DType dtype, double value);
double float_value(DType dtype, std::int64_t constant);

/// The constant that has the low bits of `bits`.
std::int64_t wrap(DType dtype, std::int64_t bits);

/// A native function of integers or bools; a function of one ignores `b`. Gives nothing where the result is undefined.
std::optional<std::int64_t> fold(Function function, DType dtype, DType to, std::int64_t a, std::int64_t b);

}  // namespace kiln::loop
