// A stage as an expression for one element, with every view turned into an offset.
#pragma once

#include <optional>
#include <vector>

#include "loop/program.h"
#include "lower/plan.h"
#include "lower/weights.h"

namespace kiln::lower {

/// The elements of a stage, in row-major order, counted as [groups, rows, layers, columns]. Vectors run along columns,
/// a tile takes several rows of one group and layer, and the stages of a kernel share their groups and rows.
struct Space {
  /// The numbers of the variables in a formula. The reduced axes come next, and then the positions of gathers.
  enum Variable { kGroup, kRow, kColumn, kLayer, kFirstReduced };

  Dim groups;
  Dim rows;
  Dim columns;
  Dim layers = 1;

  Dim group() const { return Dim::variable(kGroup, groups); }
  Dim row() const { return Dim::variable(kRow, rows); }
  Dim layer() const { return Dim::variable(kLayer, layers); }
  Dim column() const { return Dim::variable(kColumn, columns); }
  /// Counted over all groups.
  Dim flat_row() const { return group() * rows + row(); }
  Dim row_size() const { return layers * columns; }

  bool operator==(const Space&) const = default;
};

/// The memory that holds one element.
struct Access {
  Value value;
  Index index;
  BufferId buffer;
  Dim offset;
  /// Of an operand that is stored in another order.
  std::optional<Packing> packing;
  /// How many elements a dot product takes for each lane.
  std::int64_t word_length = 1;

  /// The offset, in what a lane holds.
  Dim lane_offset() const { return word_length == 1 ? offset : floor_div(offset, word_length); }
};

struct Term {
  enum class Kind {
    kConstant,     // the one element of `node`
    kIndex,        // `dim`
    kLoad,         // `access`
    kApply,        // `function` of the operands
    kAccumulator,  // the anchor's result
    kPosition,     // checks that its operand indexes an axis of extent `dim`, and makes it the variable `variable`
    kSequence,     // its last operand, which may use the positions before it
  };

  Kind kind;
  DType dtype;
  std::vector<int> operands;
  const Node* node = nullptr;
  Function function = Function::kCast;
  Dim dim;
  int variable = 0;
  bool is_within = false;  // a position that is out of range only if its axis is empty
  std::optional<Access> access;
};

struct Formula {
  Space space;
  std::vector<Term> terms;

  /// What is stored, and where.
  int result;
  Access written;
  /// An element exists only where each of these is positive. The others are cropped away.
  std::vector<Dim> bounds;
  /// The positions that a scatter's `written` uses.
  std::vector<int> positions;

  /// The anchor combines, over the reduced axes, its one summand or the product of its two.
  Shape reduced;
  std::vector<int> summands;
  DType total_type = DType::kFloat32;
  /// Set if the summands are combined by a dot product. A word then spans the last reduced axis, if that is its length.
  std::optional<loop::Dot> dot;
  std::int64_t word_length = 1;
  /// What multiplies the sum of the innermost loop, if a strategy has taken it out of a summand.
  std::optional<int> block_scale;
  /// Of a sparse product: the first reduced axis runs only from the first of these terms up to the second.
  std::vector<int> segment;
  Dim segments = 1;
  /// The anchor's matrix, if it is separable.
  std::optional<Tensor> factor;
  /// Of the anchor or the scan; or of a scatter, with what is in the table.
  std::optional<Function> combiner;

  int variable_count;
  Origins origins;

  Dim reduced_variable(int axis) const { return Dim::variable(Space::kFirstReduced + axis, reduced[axis]); }
  /// An estimate of how many times each accumulator is added to.
  double steps() const;
  /// Gives each access to `buffer` another offset.
  void move(BufferId buffer, const std::function<Dim(const Access&)>& offset_of);
  /// The terms that `roots` depend on, themselves included, without going under the anchor.
  std::vector<const Term*> terms_under(const std::vector<int>& roots) const;
  /// For each term, whether it depends on an offset or an index that `varies`, or on the anchor.
  std::vector<bool> varying_terms(const std::function<bool(const Dim&)>& varies) const;
  /// Whether `offset` uses a position that is among the terms `varying`.
  bool uses_position(const Dim& offset, const std::vector<bool>& varying) const;
};

/// The shape that the stage's loops run over: its anchor's, or else its root's in the stage's order.
Shape domain_of(const Stage& stage);

Formula make_formula(const Plan& plan, const Stage& stage, const Space& space);
/// Where the element at `index` of the domain, in terms of the space's variables, is not the one in row-major order.
Formula make_formula(const Plan& plan, const Stage& stage, const Space& space, const Index& index);

/// Whether the last of `formulas`, which are those of the first `stages`, needs for each row only that row of the
/// others.
bool follows_by_rows(const std::vector<Stage>& stages, const std::vector<const Formula*>& formulas);

}  // namespace kiln::lower
