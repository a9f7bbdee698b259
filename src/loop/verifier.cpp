#include "loop/verifier.h"

#include <algorithm>
#include <bit>

#include "support/error.h"

namespace kiln::loop {
namespace {

using enum Opcode;
using Types = std::vector<Type>;

constexpr std::size_t kWarpCells = 4;
constexpr Type kWord;
constexpr Type kFlag{DType::kBool};
constexpr Type kDouble{DType::kFloat64};

/// What an instruction must take and give.
struct Signature {
  Types operands;
  std::optional<Type> result;
  std::size_t blocks = 0;
};

Signature service_signature(Service service, Type real) {
  switch (service) {
    case Service::kLaunch: return {Types(4)};
    case Service::kArena:
    case Service::kAllocate: return {Types(1), kWord};
    case Service::kRelease: return {Types(1)};
    case Service::kSetOutput: return {Types(3)};
    case Service::kFail: return {Types(2)};
    case Service::kExternal: return {Types(5)};
    case Service::kMath: return {{kWord, real, real}, real};
    case Service::kEnqueue:
    case Service::kDelegate: return {Types(3)};
    case Service::kRead:
    case Service::kReserve: return {Types(2), kWord};
  }
  bug("there is no service ", static_cast<int>(service));
}

class Verifier {
 public:
  Verifier(const Routine& routine, std::string name, std::int64_t kernels)
      : kind_(routine.kind), name_(std::move(name)), kernels_(kernels), scope_(routine.registers) {}

  void check(const Block& block) {
    for (const Instruction& instruction : block) check(instruction);
    for (const Instruction& instruction : block) {
      if (instruction.result) scope_[instruction.result.id] = nullptr;
    }
  }

 private:
  template <typename... Parts>
  void require(bool holds, const Parts&... parts) const {
    if (!holds) bug("the loop IR of ", name_, " is broken: ", current_->opcode, ": ", parts...);
  }

  Type operand_type(std::size_t position) const {
    require(position < current_->operands.size(), "it has too few operands");
    return current_->operands[position].type;
  }

  Signature apply_signature() const {
    const Type result = current_->result.type;
    std::vector<DType> dtypes;
    Signature signature{{}, result};
    for (const Register& operand : current_->operands) {
      dtypes.push_back(operand.type.dtype);
      signature.operands.push_back({operand.type.dtype, result.lanes});
    }
    try {
      signature.result->dtype = result_type(current_->function, dtypes, result.dtype);
    } catch (const Error& error) {
      require(false, error.what());
    }
    require(is_native(current_->function, dtypes.back(), result.dtype), current_->function, " of ", dtypes.back(),
            " is not native");
    return signature;
  }

  Signature shuffle_signature() const {
    const Type source = operand_type(0);
    for (const std::int64_t pick : current_->picks) require(pick >= 0 && pick < 2 * source.lanes, "no lane ", pick);
    return {{source, source}, Type{source.dtype, static_cast<int>(current_->picks.size())}};
  }

  Signature access_signature(bool writes, bool by_lane) const {
    const Type value = writes ? operand_type(kValueOperand) : current_->result.type;
    const bool narrow = operand_type(kIndexOperand).dtype == DType::kInt32;
    const Type index = by_lane ? Type{narrow ? DType::kInt32 : DType::kInt64, value.lanes} : kWord;
    const Type mask{DType::kBool, value.lanes};
    if (writes) return {{kWord, index, mask, value}};
    return {{kWord, index, mask}, value};
  }

  Signature signature() const {
    const Type result = current_->result.type;
    switch (current_->opcode) {
      case kConstant: return {{}, result};
      case kArgument: require(kind_ != Routine::Kind::kEntry, "only a kernel has it"); return {{}, kWord};
      case kScratch:
      case kTasksBegin:
      case kTasksEnd: require(kind_ == Routine::Kind::kKernel, "only a kernel has it"); return {{}, kWord};
      case kKernel:
        require(current_->number >= 0 && current_->number < kernels_, "there is no kernel", current_->number);
        return {{}, kWord};
      case kWeights:
      case kInputs:
      case kText:
      case kStack: return {{}, kWord};
      case kLaneNumbers: return {{}, Type{DType::kInt64, result.lanes}};
      case kApply: return apply_signature();
      case kMultiplyAdd:
        require(result.dtype == DType::kFloat32 || result.dtype == DType::kFloat64, "it is not native on ", result);
        return {{result, result, result}, result};
      case kDot: return {Types(3, {DType::kInt32, result.lanes}), Type{DType::kInt32, result.lanes}};
      case kSplat: return {{{result.dtype}}, result};
      case kShuffle: return shuffle_signature();
      case kLoad:
      case kStore: return access_signature(current_->opcode == kStore, false);
      case kGather:
      case kScatter: return access_signature(current_->opcode == kScatter, true);
      case kPrefetch: return {{kWord, kWord}};
      case kCell:
      case kRead: return {{result}, result};
      case kWrite: return {{operand_type(0), operand_type(0)}};
      case kRepeat: return {{kWord, kWord}, kWord, 1};
      case kWhile: return {{kFlag}, {}, 1};
      case kBranch: return {{kFlag}, {}, 2};
      case kLeave: return {};
      case kCall: return service_signature(current_->service, kind_ == Routine::Kind::kGroup ? result : kDouble);
      case kFailed: return {{}, kFlag};
      case kThreadNumber:
      case kGroupNumber:
      case kShared: return {{}, kWord};
      case kBarrier: return {};
      case kReport: return {Types(2)};
      case kWarpProduct: {
        Types operands(kWarpCells, {DType::kFloat32});
        operands.resize(kWarpCells + 6, {DType::kUint32});
        return {operands};
      }
    }
    bug("there is no opcode ", static_cast<int>(current_->opcode));
  }

  void check_operand(std::size_t position, Type expected) const {
    const Opcode opcode = current_->opcode;
    const Register operand = current_->operands[position];
    if (!operand) {
      const bool by_lane = opcode == kGather || opcode == kScatter;
      const bool contiguous = opcode == kLoad || opcode == kStore || opcode == kPrefetch;
      const bool optional = position == kMaskOperand ? by_lane || contiguous : position == kIndexOperand && contiguous;
      return require(optional, "operand ", position, " is missing");
    }
    require(operand.id < scope_.size() && scope_[operand.id], "operand ", position, " is not in scope");
    const Instruction& definition = *scope_[operand.id];
    require(operand.type == definition.result.type, "operand ", position, " was defined as ", definition.result.type);
    require(operand.type == expected, "operand ", position, " is ", operand.type, ", not ", expected);
    const bool takes_cell = opcode == kWarpProduct
                                ? position < kWarpCells
                                : position == 0 && (opcode == kRead || opcode == kWrite || opcode == kWhile);
    require(takes_cell == (definition.opcode == kCell), "operand ", position,
            takes_cell ? " is no cell" : " is a cell");
  }

  void check(const Instruction& instruction) {
    current_ = &instruction;
    require(instruction.opcode < kThreadNumber || kind_ == Routine::Kind::kGroup, "only a GPU has it");
    const Signature expected = signature();
    require(instruction.operands.size() == expected.operands.size(), "it takes ", expected.operands.size(),
            " operands");
    require(instruction.blocks.size() == expected.blocks, "it takes ", expected.blocks, " blocks");
    for (std::size_t i = 0; i < expected.operands.size(); ++i) check_operand(i, expected.operands[i]);

    const Register result = instruction.result;
    require(result ? expected.result == result.type : !expected.result, "its result is wrong");
    if (result) {
      require(std::has_single_bit<unsigned>(result.type.lanes), result.type.lanes, " lanes are not a power of two");
      require(result.id == defined_++ && result.id < scope_.size(), "its result is numbered out of order");
      scope_[result.id] = &instruction;
    }
    for (const Block& block : instruction.blocks) check(block);
    if (instruction.opcode == kRepeat) scope_[result.id] = nullptr;
  }

  Routine::Kind kind_;
  std::string name_;
  std::int64_t kernels_;
  std::vector<const Instruction*> scope_;  // the definition of each register that may be used
  int defined_ = 0;
  const Instruction* current_ = nullptr;
};

void verify(const Routine& routine, Routine::Kind kind, const std::string& name, std::int64_t kernels) {
  if (routine.kind != kind) bug("the loop IR of ", name, " is of the wrong kind");
  Verifier(routine, name, kernels).check(routine.body);
}

}  // namespace

void verify(const Program& program) {
  verify(program.entry, Routine::Kind::kEntry, "the entry", program.kernels.size());
  for (std::size_t i = 0; i < program.kernels.size(); ++i) {
    verify(program.kernels[i], Routine::Kind::kKernel, cat("kernel", i), program.kernels.size());
  }
  for (std::size_t i = 0; i < program.gpu_kernels.size(); ++i)
    verify(program.gpu_kernels[i].routine, Routine::Kind::kGroup, cat("kernel", i), 0);
}

}  // namespace kiln::loop
