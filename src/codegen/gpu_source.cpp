#include "codegen/gpu_source.h"

#include <algorithm>
#include <array>

#include "abi/abi.h"
#include "support/error.h"

namespace kiln::codegen {
namespace {

using enum Function;
using loop::Instruction;
using loop::Opcode;
using loop::Register;

/// In the order of abi::MathFunction. Both languages overload them.
constexpr std::array kLibrary{"exp",  "log",  "tanh", "erf",  "pow",   "fmod",  "sin",   "cos",   "tan",  "asin",
                              "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "expm1", "log1p"};

bool is_wide_float(DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kFloat64; }

/// A float that has no arithmetic is its bits.
std::string type_name(DType dtype) {
  if (dtype == DType::kBool) return "bool";
  const bool is_signed = is_signed_integer(dtype) && !is_storage_only(dtype);
  return cat(is_wide_float(dtype) ? "f" : is_signed ? "i" : "u", 8 * size_of(dtype));
}

std::string as(DType dtype, const std::string& x) { return cat("(", type_name(dtype), ")(", x, ")"); }

std::string from_bits(DType dtype, const std::string& bits) {
  return is_wide_float(dtype) ? cat(type_name(dtype), "_of_bits((u", 8 * size_of(dtype), ")(", bits, "))")
                              : as(dtype, bits);
}

std::string convert(DType from, DType to, const std::string& x) {
  if (from == DType::kFloat16) return cat("f32_of_f16(", x, ")");
  return to == DType::kFloat16 ? cat("f16_of_f32(", x, ")") : as(to, x);
}

std::string_view symbol_of(Function function) {
  switch (function) {
    case kAdd: return " + ";
    case kSub: return " - ";
    case kMul: return " * ";
    case kDiv: return " / ";
    case kRem: return " % ";
    case kAnd: return " & ";
    case kOr: return " | ";
    case kXor: return " ^ ";
    case kShiftLeft: return " << ";
    case kShiftRight: return " >> ";
    case kEqual: return " == ";
    case kLess: return " < ";
    case kLessEqual: return " <= ";
    default: bug(function, " is no operator");
  }
}

std::string on_floats(Function function, const std::string& a, const std::string& b) {
  switch (function) {
    case kNeg: return "-" + a;
    case kAbs: return cat("fabs(", a, ")");
    case kRound: return cat("rint(", a, ")");
    case kSqrt:
    case kFloor:
    case kCeil: return cat(function, "(", a, ")");
    default: return cat(a, symbol_of(function), b);
  }
}

/// Signed arithmetic must not overflow in C, so what can wrap is done unsigned.
std::string on_integers(Function function, DType dtype, const std::string& a, const std::string& b) {
  const auto wrapping = [&](const std::string& x) { return cat(size_of(dtype) == 8 ? "(u64)" : "(u32)", x); };
  switch (function) {
    case kNeg: return "0 - " + wrapping(a);
    case kAbs: return is_signed_integer(dtype) ? cat(a, " < 0 ? 0 - ", wrapping(a), " : ", wrapping(a)) : a;
    case kNot: return (dtype == DType::kBool ? "!" : "~") + a;
    case kMin: return cat(a, " < ", b, " ? ", a, " : ", b);
    case kMax: return cat(a, " < ", b, " ? ", b, " : ", a);
    case kAdd:
    case kSub:
    case kMul:
    case kShiftLeft: return cat(wrapping(a), symbol_of(function), wrapping(b));
    default: return cat(a, symbol_of(function), b);
  }
}

class KernelWriter {
 public:
  KernelWriter(const loop::GpuKernel& kernel, GpuSource& source)
      : kernel_(kernel), source_(source), spaces_(kernel.routine.registers), constants_(kernel.routine.registers) {}

  bool multiplies_by_warps = false;

  std::string write(std::size_t number) {
    write(kernel_.routine.body, "  ");
    std::string parameters = "ADDRESS_PARAMETER(failure)";
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i)
      parameters +=
          kernel_.parameters[i] == abi::kAddressParameter ? cat(", ADDRESS_PARAMETER(p", i, ")") : cat(", i64 p", i);
    return cat("\nKERNEL ", abi::kGpuKernelPrefix, number, "(", parameters, ") {\n",
               multiplies_by_warps ? "  WARP_MEMORY\n" : "", text_, "}\n");
  }

 private:
  static std::string name(Register x) { return cat("r", x.id); }

  static std::string list(const std::vector<Register>& registers) {
    std::vector<std::string> names(registers.size());
    std::ranges::transform(registers, names.begin(), name);
    return join(names);
  }

  /// The loop IR has integers for addresses. Here they are pointers, which tells the compiler their memory.
  std::string pointer(Register result, std::string_view space, const std::string& value) {
    spaces_[result.id] = space;
    return cat(space, " char* ", name(result), " = ", value, ";");
  }

  std::string place(const Instruction& instruction, DType dtype) const {
    const Register base = instruction.operands[loop::kBaseOperand];
    const Register index = instruction.operands[loop::kIndexOperand];
    if (spaces_[base.id].empty()) bug("a GPU kernel uses an integer as an address");
    return cat("((", spaces_[base.id], " ", type_name(dtype == DType::kBool ? DType::kUint8 : dtype), "*)(", name(base),
               " + ", instruction.number, "))[", index ? name(index) : "0", "]");
  }

  static std::string apply(const Instruction& instruction) {
    const std::vector<Register>& operands = instruction.operands;
    const DType from = operands[0].type.dtype;
    const DType to = instruction.result.type.dtype;
    const std::string a = name(operands.front());
    const std::string b = name(operands.back());
    switch (instruction.function) {
      case kSelect: return cat(a, " ? ", name(operands[1]), " : ", b);
      case kCast: return convert(from, to, a);
      case kBitcast: return from_bits(to, is_wide_float(from) ? cat("bits_of_", type_name(from), "(", a, ")") : a);
      default:
        return as(
            to, is_float(from) ? on_floats(instruction.function, a, b) : on_integers(instruction.function, from, a, b));
    }
  }

  std::string call_library(const Instruction& instruction) const {
    const auto function = static_cast<abi::MathFunction>(constants_[instruction.operands[0].id]);
    const bool is_binary = function == abi::MathFunction::kPow || function == abi::MathFunction::kFmod;
    return cat(kLibrary.at(static_cast<int>(function)), "(",
               list({instruction.operands.begin() + 1, instruction.operands.end() - (is_binary ? 0 : 1)}), ")");
  }

  std::string value_of(const Instruction& instruction) {
    const DType dtype = instruction.result.type.dtype;
    switch (instruction.opcode) {
      case Opcode::kConstant:
        constants_[instruction.result.id] = instruction.number;
        return from_bits(dtype, cat(static_cast<std::uint64_t>(instruction.number), "UL"));
      case Opcode::kArgument: return cat("p", instruction.number);
      case Opcode::kThreadNumber: return "THREAD";
      case Opcode::kGroupNumber: return "GROUP";
      case Opcode::kApply: return apply(instruction);
      case Opcode::kMultiplyAdd: return cat("fma(", list(instruction.operands), ")");
      case Opcode::kCall: return call_library(instruction);
      case Opcode::kCell:
      case Opcode::kRead: return name(instruction.operands[0]);
      case Opcode::kLoad: {
        const Register mask = instruction.operands[loop::kMaskOperand];
        return mask ? cat(name(mask), " ? ", place(instruction, dtype), " : 0") : place(instruction, dtype);
      }
      default: bug("a GPU kernel cannot have ", instruction.opcode);
    }
  }

  std::string definition(const Instruction& instruction) {
    const Register result = instruction.result;
    if (instruction.opcode == Opcode::kShared) {
      return cat("SHARED u64 ", name(result), "_words[", std::max<std::int64_t>((instruction.number + 7) / 8, 1), "]; ",
                 pointer(result, "LOCAL", cat("(LOCAL char*)", name(result), "_words")));
    }
    if (instruction.opcode == Opcode::kArgument && kernel_.parameters[instruction.number] == abi::kAddressParameter)
      return pointer(result, "GLOBAL", cat("ADDRESS(p", instruction.number, ")"));
    for (const Register operand : instruction.operands) {
      if (instruction.opcode == Opcode::kApply && instruction.function == kAdd && !spaces_[operand.id].empty())
        return pointer(result, spaces_[operand.id],
                       cat(name(instruction.operands[0]), " + ", name(instruction.operands[1])));
    }
    source_.uses_float64 = source_.uses_float64 || result.type.dtype == DType::kFloat64;
    return cat(type_name(result.type.dtype), " ", name(result), " = ", value_of(instruction), ";");
  }

  std::int64_t message_number(const std::string& text) {
    std::vector<std::string>& messages = source_.messages;
    if (std::ranges::count(messages, text) == 0) messages.push_back(text);
    return std::ranges::find(messages, text) - messages.begin();
  }

  /// Up to its first block, if it has any.
  std::string statement(const Instruction& instruction) {
    const std::vector<Register>& operands = instruction.operands;
    switch (instruction.opcode) {
      case Opcode::kStore: {
        const Register mask = operands[loop::kMaskOperand];
        const Register x = operands[loop::kValueOperand];
        return cat(mask ? cat("if (", name(mask), ") ") : "", place(instruction, x.type.dtype), " = ", name(x), ";");
      }
      case Opcode::kWrite: return cat(name(operands[0]), " = ", name(operands[1]), ";");
      case Opcode::kBarrier: return "BARRIER;";
      case Opcode::kReport:
        return cat("report(ADDRESS(failure), ", message_number(instruction.text), ", ", list(operands), ");");
      case Opcode::kWarpProduct:
        multiplies_by_warps = true;
        return cat("product_of_", static_cast<DType>(instruction.number), "(", list(operands), ");");
      case Opcode::kRepeat: {
        const std::string index = name(instruction.result);
        return cat("for (i64 ", index, " = ", name(operands[0]), "; ", index, " < ", name(operands[1]), "; ++", index,
                   ")");
      }
      case Opcode::kWhile: return cat("while (", name(operands[0]), ")");
      case Opcode::kBranch: return cat("if (", name(operands[0]), ")");
      default: return definition(instruction);
    }
  }

  void write(const loop::Block& block, const std::string& indent) {
    for (const Instruction& instruction : block) {
      text_ += indent + statement(instruction);
      for (const loop::Block& inner : instruction.blocks) {
        const bool is_else = &inner != instruction.blocks.data();
        if (is_else && inner.empty()) continue;
        text_ += is_else ? " else {\n" : " {\n";
        write(inner, indent + "  ");
        text_ += indent + "}";
      }
      text_ += "\n";
    }
  }

  const loop::GpuKernel& kernel_;
  GpuSource& source_;
  std::vector<std::string_view> spaces_;  // of the registers that are addresses
  std::vector<std::int64_t> constants_;
  std::string text_;
};

}  // namespace

GpuSource write_source(const std::vector<loop::GpuKernel>& kernels, Gpu::Api api) {
  GpuSource source;
  bool has_warp_products = false;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    KernelWriter writer(kernels[i], source);
    source.text += writer.write(i);
    has_warp_products = has_warp_products || writer.multiplies_by_warps;
  }
  source.text = prelude_for(api, has_warp_products) + source.text;
  return source;
}

}  // namespace kiln::codegen
