#include "import/paddle/program.h"

namespace kiln::paddle {

void give_out_writes(Operation& operation, const std::set<std::string>& locals) {
  std::set<std::string> written;
  for (const Block& block : operation.blocks) {
    for (const Operation& inner : block.operations) written.insert(inner.outputs.begin(), inner.outputs.end());
  }
  for (const std::string& name : written) {
    if (name.empty() || locals.contains(name)) continue;
    operation.outputs.push_back(name);
    for (Block& block : operation.blocks) block.results.push_back(name);
    if (operation.type != "while") continue;
    operation.inputs.push_back(name);
    operation.blocks[0].parameters.push_back(name);
  }
}

std::optional<DType> numbered_type(std::int64_t number) {
  switch (number) {
    case 0: return DType::kBool;
    case 1: return DType::kInt16;
    case 2: return DType::kInt32;
    case 3: return DType::kInt64;
    case 4: return DType::kFloat16;
    case 5: return DType::kFloat32;
    case 6: return DType::kFloat64;
    case 20: return DType::kUint8;
    case 21: return DType::kInt8;
    case 22: return DType::kBfloat16;
    default: return std::nullopt;
  }
}

}  // namespace kiln::paddle
