// The one form that both of Paddle's programs are read into. Operators have the names, the order of operands and the
// attributes that Paddle 3 gives them. A variable may be written more than once.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "import/datum.h"
#include "ir/limits.h"

namespace kiln::paddle {

using Names = std::vector<std::string>;

struct Block;

/// Several tensors are one operand, which "combine" makes and "separate" takes apart. An empty name is an absent one.
struct Operation {
  std::string type;
  /// The type as the file has it, and what else to call the operation in messages.
  std::string spelling;
  std::string label;
  Names inputs;
  Names outputs;
  Datum::Fields attributes;
  /// An "if" takes a condition, and has two blocks that give its outputs. A "while" takes a condition and what it
  /// carries; its one block takes what is carried, and gives the next condition and the next of those.
  std::vector<Block> blocks;
};

/// It sees the variables of the blocks round it, but what it writes stays inside.
struct Block {
  Names parameters;
  std::vector<Operation> operations;
  Names results;
};

/// What a file declares. A user may replace the shapes of the inputs, so those of other variables prove nothing.
struct Variable {
  /// None if Kiln has no such type.
  std::optional<DType> dtype;
  Ints shape;  // -1 is an open size
  bool is_array = false;
};

struct Program {
  struct Output {
    std::string name;
    std::string variable;
  };

  Block main;
  Names inputs;
  std::vector<Output> outputs;
  std::map<std::string, Variable> variables;
  /// In the order in which one file holds them.
  std::set<std::string> weights;
  /// Whether Paddle 1 or 2 saved it. Some operators have changed their meaning since.
  bool is_legacy = false;
};

bool is_json_program(std::span<const std::byte> bytes);
Program read_json_program(std::span<const std::byte> bytes);

bool is_legacy_program(std::span<const std::byte> bytes);
Program read_legacy_program(std::span<const std::byte> bytes);

/// Paddle's blocks write to the variables round them. This has a branch or a loop give out those as results instead.
/// `locals` are the variables that belong to its blocks.
void give_out_writes(Operation& operation, const std::set<std::string>& locals);

/// From the number that a protobuf has for a type. None if Kiln has no such type.
std::optional<DType> numbered_type(std::int64_t number);

}  // namespace kiln::paddle
