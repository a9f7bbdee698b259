#include "codegen/translate.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <cstddef>

#include "abi/abi.h"
#include "codegen/arithmetic.h"
#include "codegen/dot_products.h"
#include "support/error.h"

namespace kiln::codegen {
namespace {

using llvm::BasicBlock;
using llvm::Value;
using loop::Instruction;
using loop::Opcode;
using loop::Register;
using loop::Service;

constexpr std::int64_t kWordBytes = 8;
constexpr std::int64_t kStackAlignment = 64;

/// Those of an abi::Kernel. An abi::Entry has only the first.
enum Parameter { kCall, kArguments, kBegin, kEnd, kScratch };

std::int64_t offset_of(Service service) {
  switch (service) {
    case Service::kLaunch: return offsetof(abi::Services, launch);
    case Service::kArena: return offsetof(abi::Services, arena);
    case Service::kAllocate: return offsetof(abi::Services, allocate);
    case Service::kRelease: return offsetof(abi::Services, release);
    case Service::kSetOutput: return offsetof(abi::Services, set_output);
    case Service::kFail: return offsetof(abi::Services, fail);
    case Service::kExternal: return offsetof(abi::Services, external);
    case Service::kMath: return offsetof(abi::Services, math);
    case Service::kReserve: return offsetof(abi::Services, reserve);
    case Service::kEnqueue: return offsetof(abi::Services, enqueue);
    case Service::kRead: return offsetof(abi::Services, read);
    case Service::kDelegate: return offsetof(abi::Services, delegate);
  }
  bug("there is no service ", static_cast<int>(service));
}

llvm::Function& declare(llvm::Module& module, loop::Routine::Kind kind, const std::string& symbol) {
  llvm::IRBuilder<> types(module.getContext());
  std::vector<llvm::Type*> parameters{types.getPtrTy()};
  if (kind == loop::Routine::Kind::kKernel) {
    parameters.insert(parameters.end(), {types.getPtrTy(), types.getInt64Ty(), types.getInt64Ty(), types.getPtrTy()});
  }
  auto* type = llvm::FunctionType::get(types.getVoidTy(), parameters, false);
  auto& function = *llvm::cast<llvm::Function>(module.getOrInsertFunction(symbol, type).getCallee());
  function.setVisibility(llvm::GlobalValue::HiddenVisibility);
  return function;
}

class Translator {
 public:
  Translator(const loop::Routine& routine, const Target& target, llvm::Function& function)
      : target_(target),
        function_(function),
        context_(function.getContext()),
        builder_(context_),
        values_(routine.registers) {
    frame_ = new_block("frame");
    BasicBlock* start = new_block("start");
    exit_ = new_block("exit");
    enter(start);
    emit(routine.body);
    builder_.CreateBr(exit_);
    enter(exit_);
    builder_.CreateRetVoid();
    llvm::BranchInst::Create(start, frame_);

    llvm::EliminateUnreachableBlocks(function);
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(cells_, dominators);
  }

 private:
  llvm::Type* type_of(loop::Type type) { return llvm_type(context_, type); }
  Value* get(Register x) const { return x ? values_[x.id] : nullptr; }
  BasicBlock* new_block(const char* name) { return BasicBlock::Create(context_, name, &function_); }

  /// Continues in `block`, which is laid out after all that has been emitted.
  void enter(BasicBlock* block) {
    if (block != &function_.back()) block->moveAfter(&function_.back());
    builder_.SetInsertPoint(block);
  }

  Value* as_word(Value* pointer) { return builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()); }

  /// The cast goes beside the definition. Inside a loop, it would hide from LLVM that the base does not change.
  Value* as_pointer(Value* word) {
    if (auto* cast = llvm::dyn_cast<llvm::PtrToIntOperator>(word)) return cast->getPointerOperand();
    Value*& pointer = pointers_[word];
    if (pointer != nullptr) return pointer;
    llvm::IRBuilder<> beside(frame_);
    if (auto* definition = llvm::dyn_cast<llvm::Instruction>(word)) {
      BasicBlock* block = definition->getParent();
      const bool is_phi = llvm::isa<llvm::PHINode>(definition);
      beside.SetInsertPoint(block, is_phi ? block->getFirstInsertionPt() : std::next(definition->getIterator()));
    }
    return pointer = beside.CreateIntToPtr(word, builder_.getPtrTy());
  }

  Value* displace(Value* pointer, std::int64_t bytes) {
    return bytes == 0 ? pointer : builder_.CreatePtrAdd(pointer, builder_.getInt64(bytes));
  }

  llvm::LoadInst* field(Value* pointer, std::int64_t offset) {
    return builder_.CreateLoad(builder_.getInt64Ty(), displace(pointer, offset));
  }

  /// Where an instruction touches memory: a pointer, or one for each lane.
  Value* address(const Instruction& instruction, llvm::Type* element) {
    Value* base = as_pointer(get(instruction.operands[loop::kBaseOperand]));
    Value* index = get(instruction.operands[loop::kIndexOperand]);
    if (index == nullptr) return displace(base, instruction.number);
    // A gather instruction is chosen only for one step from a scalar base.
    if (index->getType()->isVectorTy()) return builder_.CreateGEP(element, displace(base, instruction.number), index);
    return displace(builder_.CreateGEP(element, base, index), instruction.number);
  }

  llvm::Type* stored_type(loop::Type type) {
    return type_of({type.dtype == DType::kBool ? DType::kUint8 : type.dtype, type.lanes});
  }

  /// LLVM masks and shuffles only vectors.
  Value* as_vector(Value* x) {
    return x->getType()->isVectorTy() ? x : builder_.CreateBitCast(x, llvm::FixedVectorType::get(x->getType(), 1));
  }

  Value* load(const Instruction& instruction) {
    llvm::Type* type = stored_type(instruction.result.type);
    Value* place = address(instruction, type->getScalarType());
    Value* mask = get(instruction.operands[loop::kMaskOperand]);
    Value* zero = llvm::Constant::getNullValue(type);
    Value* x = nullptr;
    if (place->getType()->isVectorTy()) {
      x = builder_.CreateMaskedGather(type, place, llvm::Align(), mask, zero);
    } else if (mask != nullptr) {
      Value* zeros = as_vector(zero);
      x = builder_.CreateMaskedLoad(zeros->getType(), place, llvm::Align(), as_vector(mask), zeros);
      x = builder_.CreateBitCast(x, type);
    } else {
      x = builder_.CreateAlignedLoad(type, place, llvm::Align());
    }
    return instruction.result.type.dtype == DType::kBool ? builder_.CreateICmpNE(x, zero) : x;
  }

  Value* store(const Instruction& instruction) {
    const Register value = instruction.operands[loop::kValueOperand];
    Value* x = builder_.CreateZExt(get(value), stored_type(value.type));
    Value* place = address(instruction, x->getType()->getScalarType());
    Value* mask = get(instruction.operands[loop::kMaskOperand]);
    if (place->getType()->isVectorTy()) return builder_.CreateMaskedScatter(x, place, llvm::Align(), mask);
    if (mask != nullptr) return builder_.CreateMaskedStore(as_vector(x), place, llvm::Align(), as_vector(mask));
    return builder_.CreateAlignedStore(x, place, llvm::Align());
  }

  Value* prefetch(const Instruction& instruction) {
    Value* read = builder_.getInt32(0);
    Value* second_level = builder_.getInt32(2);
    Value* data = builder_.getInt32(1);
    return builder_.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
                                    {address(instruction, builder_.getInt8Ty()), read, second_level, data});
  }

  Value* stack(std::int64_t bytes) {
    llvm::AllocaInst* memory =
        llvm::IRBuilder<>(frame_).CreateAlloca(llvm::ArrayType::get(builder_.getInt8Ty(), bytes));
    memory->setAlignment(llvm::Align(kStackAlignment));
    return as_word(memory);
  }

  Value* cell(Value* initial) {
    cells_.push_back(llvm::IRBuilder<>(frame_).CreateAlloca(initial->getType()));
    builder_.CreateStore(initial, cells_.back());
    return cells_.back();
  }

  Value* lane_numbers(int lanes) {
    std::vector<llvm::Constant*> numbers(lanes);
    for (int lane = 0; lane < lanes; ++lane) numbers[lane] = builder_.getInt64(lane);
    return llvm::ConstantVector::get(numbers);
  }

  Value* shuffle(Value* a, Value* b, const std::vector<std::int64_t>& picks) {
    Value* result =
        builder_.CreateShuffleVector(as_vector(a), as_vector(b), std::vector<int>(picks.begin(), picks.end()));
    return picks.size() == 1 ? builder_.CreateExtractElement(result, std::uint64_t{0}) : result;
  }

  /// Tests at the end of each round, which is the form that LLVM's code generator expects.
  Value* repeat(const Instruction& instruction, Value* begin, Value* end) {
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* body = new_block("repeat");
    BasicBlock* after = new_block("repeated");
    Value* runs = builder_.CreateICmpSLT(begin, end);
    if (runs == builder_.getTrue()) {
      builder_.CreateBr(body);
    } else {
      builder_.CreateCondBr(runs, body, after);
    }

    enter(body);
    llvm::PHINode* index = builder_.CreatePHI(builder_.getInt64Ty(), 2);
    values_[instruction.result.id] = index;
    emit(instruction.blocks[0]);
    Value* next = builder_.CreateNSWAdd(index, builder_.getInt64(1));
    index->addIncoming(begin, before);
    index->addIncoming(next, builder_.GetInsertBlock());
    builder_.CreateCondBr(builder_.CreateICmpNE(next, end), body, after);
    enter(after);
    return index;
  }

  void repeat_while(const Instruction& instruction, Value* condition) {
    BasicBlock* body = new_block("while");
    BasicBlock* after = new_block("done");
    const auto test = [&] { builder_.CreateCondBr(builder_.CreateLoad(builder_.getInt1Ty(), condition), body, after); };
    test();
    enter(body);
    emit(instruction.blocks[0]);
    test();
    enter(after);
  }

  void branch(const Instruction& instruction, Value* condition) {
    const loop::Block& then_block = instruction.blocks[0];
    BasicBlock* after = new_block("joined");
    BasicBlock* sides[] = {new_block("then"), instruction.blocks[1].empty() ? after : new_block("else")};
    const bool leaves = !then_block.empty() && then_block.back().opcode == Opcode::kLeave;
    builder_.CreateCondBr(condition, sides[0], sides[1],
                          leaves ? llvm::MDBuilder(context_).createUnlikelyBranchWeights() : nullptr);
    for (const int side : {0, 1}) {
      if (sides[side] == after) continue;
      enter(sides[side]);
      emit(instruction.blocks[side]);
      builder_.CreateBr(after);
    }
    enter(after);
  }

  void leave() {
    builder_.CreateBr(exit_);
    enter(new_block("unreachable"));
  }

  /// Words stand in for pointers, which travel in the same registers.
  Value* call(const Instruction& instruction, llvm::SmallVector<Value*> arguments) {
    if (instruction.service != Service::kMath) arguments.insert(arguments.begin(), function_.getArg(kCall));
    llvm::SmallVector<llvm::Type*> types;
    for (Value* argument : arguments) types.push_back(argument->getType());
    llvm::Type* result = instruction.result ? type_of(instruction.result.type) : builder_.getVoidTy();
    Value* services = as_pointer(field(function_.getArg(kCall), offsetof(abi::Call, services)));
    Value* service = as_pointer(field(services, offset_of(instruction.service)));
    return builder_.CreateCall(llvm::FunctionType::get(result, types, false), service, arguments);
  }

  Value* failed() {
    llvm::LoadInst* flag = field(function_.getArg(kCall), offsetof(abi::Call, failed));
    flag->setAtomic(llvm::AtomicOrdering::Monotonic);
    return builder_.CreateIsNotNull(flag);
  }

  /// Gives the result, if there is one.
  Value* emit(const Instruction& instruction) {
    llvm::SmallVector<Value*> operands;
    for (const Register& operand : instruction.operands) operands.push_back(get(operand));
    const loop::Type type = instruction.result.type;
    switch (instruction.opcode) {
      case Opcode::kConstant: return llvm_constant(context_, type, instruction.number);
      case Opcode::kWeights: return field(function_.getArg(kCall), offsetof(abi::Call, weights));
      case Opcode::kInputs: return field(function_.getArg(kCall), offsetof(abi::Call, inputs));
      case Opcode::kArgument: return field(function_.getArg(kArguments), kWordBytes * instruction.number);
      case Opcode::kScratch: return as_word(function_.getArg(kScratch));
      case Opcode::kTasksBegin: return function_.getArg(kBegin);
      case Opcode::kTasksEnd: return function_.getArg(kEnd);
      case Opcode::kKernel:
        return as_word(
            &declare(*function_.getParent(), loop::Routine::Kind::kKernel, kernel_symbol(instruction.number)));
      case Opcode::kText: return as_word(builder_.CreateGlobalString(instruction.text));
      case Opcode::kLaneNumbers: return lane_numbers(type.lanes);
      case Opcode::kApply: return apply(builder_, instruction, operands);
      case Opcode::kMultiplyAdd: return builder_.CreateIntrinsic(llvm::Intrinsic::fma, {type_of(type)}, operands);
      case Opcode::kDot: return dot(builder_, target_, static_cast<loop::Dot>(instruction.number), operands);
      case Opcode::kSplat: return builder_.CreateVectorSplat(type.lanes, operands[0]);
      case Opcode::kShuffle: return shuffle(operands[0], operands[1], instruction.picks);
      case Opcode::kLoad:
      case Opcode::kGather: return load(instruction);
      case Opcode::kStore:
      case Opcode::kScatter: return store(instruction);
      case Opcode::kPrefetch: return prefetch(instruction);
      case Opcode::kStack: return stack(instruction.number);
      case Opcode::kCell: return cell(operands[0]);
      case Opcode::kRead: return builder_.CreateLoad(type_of(type), operands[0]);
      case Opcode::kWrite: return builder_.CreateStore(operands[1], operands[0]);
      case Opcode::kRepeat: return repeat(instruction, operands[0], operands[1]);
      case Opcode::kWhile: repeat_while(instruction, operands[0]); break;
      case Opcode::kBranch: branch(instruction, operands[0]); break;
      case Opcode::kLeave: leave(); break;
      case Opcode::kCall: return call(instruction, operands);
      case Opcode::kFailed: return failed();
      default: bug("a CPU cannot run ", instruction.opcode);
    }
    return nullptr;
  }

  void emit(const loop::Block& block) {
    for (const Instruction& instruction : block) {
      Value* result = emit(instruction);
      if (instruction.result) values_[instruction.result.id] = result;
    }
  }

  const Target& target_;
  llvm::Function& function_;
  llvm::LLVMContext& context_;
  llvm::IRBuilder<> builder_;
  BasicBlock* frame_ = nullptr;  // the first, which holds the stack's memory
  BasicBlock* exit_ = nullptr;
  std::vector<Value*> values_;
  llvm::DenseMap<Value*, Value*> pointers_;
  std::vector<llvm::AllocaInst*> cells_;
};

}  // namespace

std::string kernel_symbol(std::int64_t kernel) { return cat("kernel", kernel); }

llvm::Function& translate(const loop::Routine& routine, const std::string& symbol, const Target& target,
                          llvm::Module& module) {
  llvm::Function& function = declare(module, routine.kind, symbol);
  const Translator translator(routine, target, function);
  return function;
}

}  // namespace kiln::codegen
