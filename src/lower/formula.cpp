#include "lower/formula.h"

#include <algorithm>

#include "lower/access.h"
#include "lower/index_range.h"
#include "ops/dots.h"
#include "ops/separable.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::lower {
namespace {

std::optional<loop::Dot> dot_for(const Node& anchor) {
  switch (ops::dot_of(anchor)) {
    case ops::Dot::kNone: return std::nullopt;
    case ops::Dot::kCommonBits: return loop::Dot::kCommonBits;
    case ops::Dot::kSmallWords: return loop::Dot::kSmallBytes;
    case ops::Dot::kWords: break;
  }
  if (anchor.operands[0].dtype() == DType::kInt16) return loop::Dot::kShorts;
  return anchor.operands[0].dtype() == anchor.operands[1].dtype() ? loop::Dot::kSignedBytes : loop::Dot::kMixedBytes;
}

class FormulaBuilder {
 public:
  FormulaBuilder(const Plan& plan, const Stage& stage) : plan_(plan), stage_(stage) {}

  Formula build(const Space& space, const Index& index) {
    formula_.space = space;
    formula_.variable_count = Space::kFirstReduced;
    Element element{stage_.anchor ? stage_.anchor : stage_.root, index};
    if (!stage_.order.empty()) element.index = ops::permuted(element.index, ops::inverse_permutation(stage_.order));
    if (stage_.anchor) add_summands(element);
    for (const Node* view : stage_.views) {
      element = seen_by(*view, element);
      if (is_crop(*view)) add_bounds(element);
    }
    element.value = stage_.root;  // the maps on the way keep the index

    formula_.result = stage_.source ? load(element, *stage_.source) : term_for(element);
    if (const Node* scatter = stage_.scatter) {
      element = locate(*scatter, 2, element.index, formula_.positions);
      if (scatter->attributes.has("combiner")) formula_.combiner = ops::combiner_of(*scatter);
      note(*scatter);
    }
    if (stage_.scan) {
      formula_.combiner = ops::combiner_of(*stage_.scan);
      note(*stage_.scan);
    }
    formula_.written = access(element, stage_.destination);
    return std::move(formula_);
  }

 private:
  static Access access(const Element& element, const Place& place) {
    return {element.value, element.index, place.buffer, place.offset_of(element.index)};
  }

  int add(Term term) {
    formula_.terms.push_back(std::move(term));
    return formula_.terms.size() - 1;
  }

  void note(const Node& node) { formula_.origins.insert(node.origins.begin(), node.origins.end()); }

  int load(const Element& element, const Place& place) {
    return add({.kind = Term::Kind::kLoad, .dtype = element.value.dtype(), .access = access(element, place)});
  }

  int cast(int operand, DType to) {
    if (formula_.terms[operand].dtype == to) return operand;
    return add({.kind = Term::Kind::kApply, .dtype = to, .operands = {operand}, .function = Function::kCast});
  }

  void add_bounds(const Element& cropped) {
    for (std::int64_t axis = 0; axis < cropped.value.rank(); ++axis) {
      const Dim& extent = cropped.value.dim(axis);
      if (extent != cropped.value->operands[0].dim(axis)) formula_.bounds.push_back(extent - cropped.index[axis]);
    }
  }

  void set_reduced(const Shape& reduced, Value anchor) {
    formula_.reduced = reduced;
    formula_.total_type = compute_type(anchor.dtype());
    formula_.variable_count += reduced.size();
    formula_.word_length = ops::word_length(anchor.node());
  }

  void add_summands(const Element& anchor) {
    if (anchor.value->is(Primitive::kSparseProduct)) return add_sparse_summands(anchor);
    const Factors factors = anchor.value->factors();
    set_reduced(factors.reduced, anchor.value);
    formula_.combiner = ops::combiner_of(anchor.value.node());
    formula_.dot = dot_for(anchor.value.node());
    if (ops::is_separable(anchor.value.node())) formula_.factor = anchor.value->attributes.tensor("factor");
    Index point = anchor.index;
    for (std::size_t axis = 0; axis < factors.reduced.size(); ++axis) point.push_back(formula_.reduced_variable(axis));
    for (std::size_t i = 0; i < factors.operands.size(); ++i) {
      const int operand = term_for({anchor.value->operands[i], factors.index(i, point)});
      formula_.summands.push_back(formula_.dot ? operand : cast(operand, formula_.total_type));
      if (std::optional<Access>& access = formula_.terms[operand].access) access->word_length = formula_.word_length;
    }
    // A dot product takes the unsigned bytes first.
    if (formula_.dot && anchor.value->operands[1].dtype() == DType::kUint8) std::ranges::reverse(formula_.summands);
  }

  void add_sparse_summands(const Element& anchor) {
    const Node& node = anchor.value.node();
    const Value blocks = node.operands[0];
    const Value table = node.operands[3];
    const Index& index = anchor.index;
    set_reduced({blocks.dim(0), blocks.dim(2)}, anchor.value);
    formula_.segments = max(anchor.value.dim(1), 1);
    formula_.combiner = Function::kAdd;
    for (const int end : {0, 1})
      formula_.segment.push_back(cast(term_for({node.operands[2], {index[1] + end}}), DType::kInt64));

    const Dim block = formula_.reduced_variable(0);
    const Dim within = formula_.reduced_variable(1);
    const int position = add({.kind = Term::Kind::kPosition,
                              .dtype = DType::kInt64,
                              .operands = {cast(term_for({node.operands[1], {block}}), DType::kInt64)},
                              .node = &node,
                              .dim = max(table.dim(1), 1),
                              .variable = formula_.variable_count,
                              .is_within = true});
    const Dim row = Dim::variable(formula_.variable_count++, table.dim(1));
    const int element = term_for({table, {index[0], row, within, index[3]}});
    const int picked = add({.kind = Term::Kind::kSequence, .dtype = table.dtype(), .operands = {position, element}});
    formula_.summands = {cast(term_for({blocks, {block, index[2], within}}), formula_.total_type),
                         cast(picked, formula_.total_type)};
  }

  /// The element of the table that a gather or a scatter means by `index`. Its indices are the operands from `first`.
  Element locate(const Node& node, std::size_t first, const Index& index, std::vector<int>& positions) {
    Element element{node.operands[0]};
    const auto slice = index.begin() + node.operands[first].rank();
    for (std::size_t i = first; i < node.operands.size(); ++i) {
      const int operand = term_for({node.operands[i], {index.begin(), slice}});
      const Dim& extent = element.value.dim(i - first);
      positions.push_back(add({.kind = Term::Kind::kPosition,
                               .dtype = DType::kInt64,
                               .operands = {operand},
                               .node = &node,
                               .dim = extent,
                               .variable = formula_.variable_count,
                               .is_within = is_within(node.operands[i], extent)}));
      element.index.push_back(Dim::variable(formula_.variable_count++, extent));
    }
    element.index.insert(element.index.end(), slice, index.end());
    return element;
  }

  int term_for(const Element& element) {
    for (const auto& [index, term] : known_[element.value]) {
      if (index == element.index) return term;
    }
    const int term = make_term(element);
    known_[element.value].emplace_back(element.index, term);
    return term;
  }

  int make_term(const Element& element) {
    const Value value = element.value;
    const auto place = plan_.places.find(value);
    if (place != plan_.places.end() && !(value == stage_.root && stage_.defines_root)) {
      return load(element, place->second);
    }
    if (value->op->is_view()) return term_for(through_view(element));

    Term term{.kind = Term::Kind::kIndex, .dtype = value.dtype(), .node = &value.node()};
    switch (value->op->primitive) {
      case Primitive::kConstant: term.kind = Term::Kind::kConstant; return add(term);
      case Primitive::kIota: term.dim = element.index[0]; break;
      case Primitive::kDimension: term.dim = value->attributes.dim("value"); break;
      case Primitive::kMap:
        term.kind = Term::Kind::kApply;
        term.function = *value->op->function;
        for (const Value& operand : value->operands) term.operands.push_back(term_for({operand, element.index}));
        break;
      case Primitive::kGather: {
        term.kind = Term::Kind::kSequence;
        const int gathered = term_for(locate(value.node(), 1, element.index, term.operands));
        term.operands.push_back(gathered);
        break;
      }
      default:
        if (value != stage_.anchor) bug(value->op->name, " is neither stored nor computed");
        note(value.node());
        return cast(add({.kind = Term::Kind::kAccumulator, .dtype = compute_type(term.dtype)}), term.dtype);
    }
    note(value.node());
    return add(term);
  }

  const Plan& plan_;
  const Stage& stage_;
  Formula formula_;
  std::map<Value, std::vector<std::pair<Index, int>>> known_;
};

}  // namespace

double Formula::steps() const { return typical(product(reduced)) / word_length / typical(segments); }

void Formula::move(BufferId buffer, const std::function<Dim(const Access&)>& offset_of) {
  if (written.buffer == buffer) written.offset = offset_of(written);
  for (Term& term : terms) {
    if (term.access && term.access->buffer == buffer) term.access->offset = offset_of(*term.access);
  }
}

std::vector<const Term*> Formula::terms_under(const std::vector<int>& roots) const {
  std::set<int> needed(roots.begin(), roots.end());
  std::vector<const Term*> found;
  for (int i = terms.size(); i-- > 0;) {
    if (!needed.contains(i)) continue;
    found.push_back(&terms[i]);
    needed.insert(terms[i].operands.begin(), terms[i].operands.end());
  }
  std::ranges::reverse(found);
  return found;
}

std::vector<bool> Formula::varying_terms(const std::function<bool(const Dim&)>& varies) const {
  std::vector<bool> varying;
  for (const Term& term : terms) {
    const auto moves = [&](const Dim& dim) { return varies(dim) || uses_position(dim, varying); };
    varying.push_back(term.kind == Term::Kind::kAccumulator || (term.access && moves(term.access->offset)) ||
                      (term.kind == Term::Kind::kIndex && moves(term.dim)) ||
                      std::ranges::any_of(term.operands, [&](int operand) -> bool { return varying[operand]; }));
  }
  return varying;
}

bool Formula::uses_position(const Dim& offset, const std::vector<bool>& varying) const {
  for (std::size_t i = 0; i < varying.size(); ++i) {
    if (!varying[i] || terms[i].kind != Term::Kind::kPosition) continue;
    const Dim position = Dim::variable(terms[i].variable, terms[i].dim);
    if (position.atom() && mentions(offset, position)) return true;
  }
  return false;
}

Shape domain_of(const Stage& stage) {
  const Shape& shape = (stage.anchor ? stage.anchor : stage.root).shape();
  return stage.order.empty() ? shape : ops::permuted(shape, stage.order);
}

Formula make_formula(const Plan& plan, const Stage& stage, const Space& space) {
  const Dim position = (space.flat_row() * space.layers + space.layer()) * space.columns + space.column();
  return make_formula(plan, stage, space, unflatten(position, domain_of(stage)));
}

Formula make_formula(const Plan& plan, const Stage& stage, const Space& space, const Index& index) {
  return FormulaBuilder(plan, stage).build(space, index);
}

bool follows_by_rows(const std::vector<Stage>& stages, const std::vector<const Formula*>& formulas) {
  const auto stays_in_row = [](const Formula& formula, const Access& access, const Dim& columns) {
    return floor_div(flatten(access.index, access.value.shape()), columns) == formula.space.flat_row();
  };
  const Formula& reader = *formulas.back();
  for (const Term& term : reader.terms) {
    for (std::size_t i = 0; term.access && i + 1 < formulas.size(); ++i) {
      const Formula& writer = *formulas[i];
      if (term.access->buffer != writer.written.buffer) continue;
      const bool local = stages[i].defines_root && stages[i].root == term.access->value &&
                         stays_in_row(writer, writer.written, writer.space.row_size()) &&
                         stays_in_row(reader, *term.access, writer.space.row_size());
      if (!local) return false;
    }
  }
  return true;
}

}  // namespace kiln::lower
