// Changing the shape of what a contraction sums over.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ops/reductions.h"

namespace kiln::passes {

/// Whether no operand has a letter twice, and both have each summed one.
bool is_plain(const ops::Einsum& spec);
/// `count` letters that `spec` does not use.
std::string unused_letters(const ops::Einsum& spec, std::int64_t count);

/// The last summed letter of `x` that is of a fixed extent above one, and not within a window.
std::optional<char> channel_letter(Value x, const std::string& labels, const ops::Einsum& spec);

/// `change(x)`, which puts other axes in the place of `axis`. If `x` is windows, it is applied to their image, so that
/// it does not repeat.
Value change_axis(Value x, std::int64_t axis, const std::function<Value(Value)>& change);
/// Makes `parts` of `axis`, after filling it up with zeros .
Value split_axis(Value x, std::int64_t axis, const Shape& parts);

/// The totals of `x` over the summed axes, made to broadcast against the result.
Value summed(Value x, const std::string& labels, const ops::Einsum& spec);

}  // namespace kiln::passes
