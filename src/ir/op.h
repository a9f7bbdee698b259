// What the definition of an operator consists of. The definitions themselves are in src/ops.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ir/dim.h"
#include "ir/scalar.h"

namespace kiln {

class Attributes;
struct Node;
struct Type;
class Value;
using Values = std::vector<Value>;

/// All that the interpreter and the lowering need to know. Each is described beside its builder in src/ops.
enum class Primitive {
  kNone,  // a composite
  kParameter,
  kConstant,
  kIota,
  kDimension,
  kMap,
  kReduce,
  kContract,
  kSparseProduct,
  kScan,
  kReshape,
  kTranspose,
  kBroadcast,
  kSlice,
  kWindow,
  kPad,
  kConcat,
  kGather,
  kScatter,
  kCompact,
  kBind,
  kCheck,
  kIf,
  kWhile,
  kExternal,
};

/// The loops of a structured primitive, and how they index its operands.
struct Factors {
  Shape parallel;  // the result's axes
  Shape reduced;
  /// For each operand, an index in terms of `variable`.
  std::vector<Index> operands;

  /// Stands for a factor. The parallel ones are numbered first.
  Dim variable(std::int64_t factor) const;
  /// The variables of the parallel factors.
  Index result_index() const;
  /// The index into `operand` where the factors have the values `point`.
  Index index(std::size_t operand, const Index& point) const;
};

struct Op {
  static constexpr int kVariadic = -1;

  std::string_view name;
  Primitive primitive = Primitive::kNone;
  int arity = kVariadic;

  /// A structured primitive has factors, which give the shape of its one result. They fail on a malformed node.
  Factors (*factors)(const Node&) = nullptr;
  /// The element type of that result, if it is not that of the first operand.
  DType (*dtype)(const Node&) = nullptr;

  /// Any other primitive checks a node and gives its types here. `Node::types` holds what the builder declared.
  std::vector<Type> (*infer)(const Node&) = nullptr;

  /// A composite is its body, which depends on the operands' types and the attributes alone.
  Values (*body)(const Values& operands, const Attributes& attributes) = nullptr;
  /// Its gradient is that of its body, unless this gives a stabler or a faster one: from the gradient of its one
  /// result, those of its operands. Null or absent ones are zero.
  Values (*gradient)(const Node&, Value of_result) = nullptr;

  /// What a map applies.
  std::optional<Function> function;

  /// A view only renames the elements of its one operand.
  bool is_view() const { return primitive >= Primitive::kReshape && primitive <= Primitive::kWindow; }
};

}  // namespace kiln
