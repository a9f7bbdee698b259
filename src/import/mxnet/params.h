// A .params file: arrays, and then their names.
#pragma once

#include <map>
#include <string>

#include "import/byte_cursor.h"

namespace kiln::mxnet {

inline constexpr const char* kAdvice =
    "\n  put the .params file that has it beside the model, or pass that with weights= or --weights";

bool is_params(std::span<const std::byte> bytes);
/// The names lose their "arg:" or "aux:".
std::map<std::string, Tensor> read_params(const std::shared_ptr<const MappedFile>& file);

DType numbered_type(std::int64_t number);

}  // namespace kiln::mxnet
