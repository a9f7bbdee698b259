#include "loop/printer.h"

#include <cmath>

#include "ir/tensor.h"
#include "loop/constants.h"
#include "support/text.h"

namespace kiln::loop {
namespace {

std::string literal(DType dtype, std::int64_t number) {
  if (dtype == DType::kBool) return number ? "true" : "false";
  if (dtype == DType::kUint64) return cat(static_cast<std::uint64_t>(number));
  if (!is_float(dtype)) return cat(number);
  const double value = float_value(dtype, number);
  return std::isnan(value) ? cat("nan(", number, ")") : float_to_string(value, dtype);
}

class Printer {
 public:
  explicit Printer(const Routine& routine) : names_(routine.registers) { print(routine.body, ""); }
  const std::string& text() const { return text_; }

 private:
  std::string list(const std::vector<Register>& operands) const {
    std::vector<std::string_view> names;
    names.reserve(operands.size());
    for (const Register& operand : operands) names.push_back(names_[operand.id]);
    return join(names);
  }

  /// "(%1 + 64)[%2]" is element %2 of the array that starts 64 bytes past %1.
  std::string access(const Instruction& instruction) const {
    const auto name = [&](MemoryOperand position) {
      const bool present = position < instruction.operands.size() && instruction.operands[position];
      return present ? names_[instruction.operands[position].id] : "";
    };
    std::string text = name(kBaseOperand);
    if (instruction.number != 0) text = cat("(", text, " + ", instruction.number, ")");
    if (const std::string index = name(kIndexOperand); !index.empty()) text += cat("[", index, "]");
    if (const std::string value = name(kValueOperand); !value.empty()) text += cat(", ", value);
    if (const std::string mask = name(kMaskOperand); !mask.empty()) text += cat(" where ", mask);
    return text;
  }

  std::string operation(const Instruction& instruction) const {
    using enum Opcode;
    const Opcode opcode = instruction.opcode;
    switch (opcode) {
      case kArgument:
      case kShared:
      case kStack: return cat(opcode, " ", instruction.number);
      case kKernel: return cat(opcode, instruction.number);
      case kText: return cat(opcode, " ", quote(instruction.text));
      case kApply: return cat(instruction.function, " ", list(instruction.operands));
      case kReport: return cat(opcode, " ", quote(instruction.text), ", ", list(instruction.operands));
      case kWarpProduct:
      case kDot: return cat(opcode, " ", instruction.number, ", ", list(instruction.operands));
      case kShuffle: return cat(opcode, " ", list(instruction.operands), ", ", instruction.picks);
      case kLoad:
      case kStore:
      case kGather:
      case kScatter:
      case kPrefetch: return cat(opcode, " ", access(instruction));
      case kCall: return cat(opcode, " ", instruction.service, "(", list(instruction.operands), ")");
      default: return instruction.operands.empty() ? cat(opcode) : cat(opcode, " ", list(instruction.operands));
    }
  }

  /// Constants and kernels are written where they are used. Gives whether `instruction` is one.
  bool name_inline(const Instruction& instruction) {
    const Register result = instruction.result;
    if (instruction.opcode == Opcode::kKernel) {
      names_[result.id] = operation(instruction);
    } else if (instruction.opcode == Opcode::kConstant) {
      const std::string value = literal(result.type.dtype, instruction.number);
      names_[result.id] = result.type == Type{} ? value : cat(result.type, "(", value, ")");
    } else {
      return false;
    }
    return true;
  }

  void print(const Instruction& instruction, const std::string& indent) {
    text_ += indent;
    if (const Register result = instruction.result) {
      names_[result.id] = cat("%", next_++);
      text_ += cat(names_[result.id], ": ", result.type, " = ");
    }
    text_ += operation(instruction);
    for (const Block& block : instruction.blocks) {
      const bool is_else = &block != instruction.blocks.data();
      if (is_else && block.empty()) continue;
      text_ += is_else ? " else " : " ";
      print(block, indent);
    }
    text_ += "\n";
  }

  void print(const Block& block, const std::string& indent) {
    text_ += "{\n";
    const std::string inner = indent + "  ";
    for (const Instruction& instruction : block) {
      if (!name_inline(instruction)) print(instruction, inner);
    }
    text_ += indent + "}";
  }

  std::vector<std::string> names_;
  int next_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Routine& routine) {
  return cat(routine.kind == Routine::Kind::kEntry ? "entry " : "kernel ", Printer(routine).text(), "\n");
}

std::string to_string(const Program& program) {
  std::string text;
  for (std::size_t i = 0; i < program.kernels.size(); ++i) {
    text += cat("kernel", i, " ", Printer(program.kernels[i]).text(), "\n\n");
  }
  for (std::size_t i = 0; i < program.gpu_kernels.size(); ++i)
    text += cat("gpu kernel", i, " ", Printer(program.gpu_kernels[i].routine).text(), "\n\n");
  return text + to_string(program.entry);
}

}  // namespace kiln::loop
