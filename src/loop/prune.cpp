#include "loop/prune.h"

namespace kiln::loop {
namespace {

void drop_unused(Block& block, std::vector<bool>& used) {
  const auto is_unused = [&](const Instruction& instruction) {
    const bool has_effect = !instruction.result || !instruction.blocks.empty() ||
                            (instruction.opcode == Opcode::kCall && instruction.service != Service::kMath);
    return !has_effect && !used[instruction.result.id];
  };
  for (auto instruction = block.rbegin(); instruction != block.rend(); ++instruction) {
    if (is_unused(*instruction)) continue;
    for (Block& inner : instruction->blocks) drop_unused(inner, used);
    for (const Register& operand : instruction->operands) {
      if (operand) used[operand.id] = true;
    }
  }
  std::erase_if(block, is_unused);
}

void renumber(Block& block, std::vector<int>& numbers, int& next) {
  for (Instruction& instruction : block) {
    for (Register& operand : instruction.operands) {
      if (operand) operand.id = numbers[operand.id];
    }
    if (Register& result = instruction.result) {
      numbers[result.id] = next;
      result.id = next++;
    }
    for (Block& inner : instruction.blocks) renumber(inner, numbers, next);
  }
}

}  // namespace

Routine prune(Routine routine) {
  std::vector<bool> used(routine.registers);
  drop_unused(routine.body, used);
  std::vector<int> numbers(routine.registers);
  routine.registers = 0;
  renumber(routine.body, numbers, routine.registers);
  return routine;
}

}  // namespace kiln::loop
