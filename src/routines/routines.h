// Sequential algorithms that are not worth generating. Compiled code and the reference interpreter both call them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "abi/abi.h"

namespace kiln::routines {

class Peers;

/// Gives memory for a result, or throws. The caller of `run` owns that memory.
using Allocate = std::function<void*(std::int64_t bytes)>;

/// Runs the routine `name`. Each result comes with its rank, its type and room for its shape; the routine fills in the
/// shape and the data. The routines are described in algorithms.h, and those that need `peers` in collectives.h.
void run(std::string_view name, std::span<const abi::Tensor> operands, std::span<abi::Tensor> results,
         const Allocate& allocate, Peers* peers = nullptr);

}  // namespace kiln::routines
