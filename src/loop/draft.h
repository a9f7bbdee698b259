// A routine while it is being built: decides where each instruction goes, and which need not be made at all.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "loop/program.h"

namespace kiln::loop {

class Draft {
 public:
  explicit Draft(Routine::Kind kind);
  /// The routine, less what nothing uses.
  Routine finish();
  bool is_for_gpu() const { return kind_ == Routine::Kind::kGroup; }

  /// Adds an instruction that depends on its operands alone, to the outermost block that has them; or finds it there.
  Register pure(Type type, Instruction instruction);
  /// Adds an instruction, with or without a result, to the innermost block.
  Register append(Type type, Instruction instruction);
  void append(Instruction instruction);

  Register constant(Type type, std::int64_t number);
  Register splat(Register x, int lanes);
  /// A function for which `is_native` holds, with a result of type `to`. Scalars among vectors are repeated.
  Register native(Function function, std::vector<Register> operands, DType to);
  /// kStack, or on a GPU kShared.
  Register stack(std::int64_t bytes);
  /// As `stack`, but shared by all who ask for as much, and so good only until the next of them writes to it.
  Register temporary(std::int64_t bytes);

  /// Collects what `body` adds to the innermost block.
  Block nest(const std::function<void()>& body);
  void repeat(Register begin, Register end, const std::function<void(Register index)>& body);

  /// How many blocks are round the definition of `x`. Of two registers in scope, the deeper changes more often.
  int depth(Register x) const;
  /// The `number` of a constant.
  std::optional<std::int64_t> known(Register x) const { return definitions_[x.id].constant; }

 private:
  struct OpenBlock {
    int serial;
    Block instructions;
  };
  struct Definition {
    int depth;
    int block_serial;
    std::optional<std::int64_t> constant;
    Register widened_from;  // if this is an integer cast that loses nothing
  };
  using Key = std::vector<std::int64_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };

  Register define(Type type, int depth);
  Register place(Type type, Instruction instruction, int depth);
  int deepest(const std::vector<Register>& operands) const;
  Register simplify(Function function, const std::vector<Register>& operands, DType to);

  Routine::Kind kind_;
  std::vector<OpenBlock> open_;
  int blocks_ = 0;
  std::vector<Definition> definitions_;
  // An entry never goes stale: whoever has the operands in scope has the result too.
  std::unordered_map<Key, Register, KeyHash> results_;
  std::unordered_map<std::int64_t, Register> temporaries_;
};

/// The lanes of the widest.
int most_lanes(const std::vector<Register>& registers);

}  // namespace kiln::loop
