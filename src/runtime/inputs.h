// Checking what a caller passes against a signature.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "abi/abi.h"
#include "artifact/contents.h"

namespace kiln::runtime {

/// The rank of an input that the caller has not given.
inline constexpr std::int64_t kMissing = -1;
inline constexpr abi::Tensor kMissingInput{nullptr, nullptr, kMissing, 0};

/// The position of the input `name`. The error for an unknown name lists those that exist.
std::size_t input_index(const artifact::Signature& signature, std::string_view name);

/// Whether a call writes to input `index`, because an output is aliased to it.
bool is_overwritten(const artifact::Signature& signature, std::size_t index);

/// The refusals of `check_inputs` and `input_index`, for a front that finds a fault before it has tensors to show them.
[[noreturn]] void unknown_input(const artifact::Signature& signature, std::string_view name);
[[noreturn]] void wrong_count(const artifact::Signature& signature, std::size_t count);
[[noreturn]] void missing_input(const artifact::Signature& signature, std::size_t index);
/// Refuses a value for `port` whose element type is called `found`.
[[noreturn]] void wrong_type(const artifact::Port& port, std::string_view found);

/// Fails, naming the input and the cause, unless generated code may rely on `inputs`: each is there, with its type,
/// rank and fixed extents; extents that share a symbol agree; a sequence is whole; and no input overlaps one that is
/// overwritten.
void check_inputs(const artifact::Signature& signature, std::span<const abi::Tensor> inputs);

/// The size of the data of a tensor that has been checked.
std::int64_t bytes_of(const abi::Tensor& tensor);

/// Fails if a caller's input `name` is state in `whole`, a signature that still has the state's ports.
void refuse_state(const artifact::Signature& whole, std::string_view name);

}  // namespace kiln::runtime
