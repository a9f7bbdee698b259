// The loop IR: structured control flow over SSA registers that hold scalars or vectors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/scalar.h"
#include "support/dtype.h"

namespace kiln::loop {

struct Type {
  DType dtype = DType::kInt64;
  int lanes = 1;  // a power of two

  bool operator==(const Type&) const = default;
};

struct Register {
  int id = -1;
  Type type;

  explicit operator bool() const { return id >= 0; }
};

/// A mutable variable.
struct Cell {
  int id = -1;
  Type type;
};

/// The members of abi::Services.
enum class Service {
  kLaunch,
  kArena,
  kAllocate,
  kRelease,
  kSetOutput,
  kFail,
  kExternal,
  kMath,
  kReserve,
  kEnqueue,
  kRead,
  kDelegate
};

/// What the int32 lanes of two operands hold, and how they give a number to add to a lane of a total. Nothing
/// saturates.
enum class Dot {
  kMixedBytes,   // the products of four unsigned bytes with four signed ones
  kSmallBytes,   // the same, where the first two products and the last two are known to sum within 16 bits
  kSignedBytes,  // of four signed bytes with four others
  kShorts,       // of two int16 with two others
  kCommonBits,   // how many bits are set in both
};

/// Each is followed by its operands. An operand in brackets may be an empty register.
enum class Opcode {
  // These depend on their operands alone.
  kConstant,  // `number` in every lane: an integer's value, or a float's bits
  kWeights,   // abi::Call::weights
  kInputs,    // abi::Call::inputs
  kArgument,  // the kernel's argument `number`
  kScratch,   // this and the next two are parameters of an abi::Kernel
  kTasksBegin,
  kTasksEnd,
  kKernel,       // the address of the program's kernel `number`
  kText,         // the address of `text`
  kLaneNumbers,  // 0, 1, 2...
  kApply,        // the operands of `function`, for which `is_native` holds
  kMultiplyAdd,  // a, b, c
  kDot,          // a, b, the total; `number` is a Dot
  kSplat,        // a scalar
  kShuffle,      // a, b; the result has their lanes `picks`

  // The place in memory is `number` bytes and `index` elements past `base`. A gather's or scatter's index is a vector.
  kLoad,      // base, [index], [mask]
  kStore,     // base, [index], [mask], value
  kGather,    // base, index, [mask]
  kScatter,   // base, index, [mask], value
  kPrefetch,  // base, [index]
  kStack,     // the address of `number` bytes

  kCell,   // the initial value; the result is good only for kRead, kWrite and kWhile
  kRead,   // cell
  kWrite,  // cell, value

  kRepeat,  // begin, end; runs its block with the result as the index
  kWhile,   // cell; runs its block
  kBranch,  // condition; runs the first or the second of its blocks
  kLeave,

  kCall,    // the arguments of `service`
  kFailed,  // whether abi::Call::failed is set

  // Only a group of threads on a GPU has these. It has no vectors and no stack, and calls only the library's functions.
  kThreadNumber,
  kGroupNumber,
  kShared,   // the address of `number` bytes that the group shares
  kBarrier,  // all of the group's threads come here, and then see what the others have stored
  kReport,   // two integers; fails the call with the message `text`, but goes on
  // Four cells, four words of a and two of b. The 32 threads of a warp add a 16 by 8 product to their cells, as PTX's
  // mma.m16n8 does. `number` is the DType in the words, of which a row of a and a column of b have eight.
  // With q = lane / 4 and t = lane % 4, the cells are at (q, 2t), (q, 2t + 1), (q + 8, 2t) and (q + 8, 2t + 1), the
  // words
  // of a at (q, t), (q + 8, t), (q, t + 4) and (q + 8, t + 4), and those of b at (t, q) and (t + 4, q).
  kWarpProduct,
};

/// Positions among the operands of an instruction that touches memory.
enum MemoryOperand { kBaseOperand, kIndexOperand, kMaskOperand, kValueOperand };

struct Instruction;
/// A register is in scope from its definition to the end of the block.
using Block = std::vector<Instruction>;

struct Instruction {
  Opcode opcode;
  Register result;
  std::vector<Register> operands;

  Function function{};
  Service service{};
  std::int64_t number = 0;
  std::vector<std::int64_t> picks;
  std::string text;
  std::vector<Block> blocks;
};

/// Whether kApply can do `function` on operands of `dtype`, giving `to`. These are what machines have instructions for,
/// and they promise less than ir/scalar.h: no integer division may overflow or be by zero, and the result means nothing
/// if a shift is by the width or more, or a float is cast to an integer that cannot hold it.
bool is_native(Function function, DType dtype, DType to);

std::string to_string(Type type);
std::string to_string(Opcode opcode);
std::string to_string(Service service);

struct Routine {
  /// An abi::Entry, an abi::Kernel, or what each thread of a group on a GPU runs.
  enum class Kind { kEntry, kKernel, kGroup };

  Kind kind;
  Block body;
  int registers = 0;  // they are numbered from 0, in the order of their definitions
};

struct GpuKernel {
  Routine routine;
  /// The kind of each argument, as in abi.h.
  std::string parameters;
};

struct Program {
  Routine entry;
  std::vector<Routine> kernels;
  std::vector<GpuKernel> gpu_kernels;
};

}  // namespace kiln::loop
