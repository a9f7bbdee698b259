// From dimensions to registers and addresses, in a form that leaves the least work in inner loops.
#pragma once

#include <functional>
#include <map>

#include "ir/dim.h"
#include "loop/expression.h"

namespace kiln::loop {

/// The operands of an instruction that touches memory.
struct Place {
  Register base;
  Register index;
  std::int64_t displacement;
};

class Indexer {
 public:
  using Unbound = std::function<Register(const Dim& symbol)>;

  Indexer(Draft& draft, Unbound unbound) : draft_(draft), unbound_(std::move(unbound)) {}

  Dim variable(Register x, const Dim& extent);
  void bind(const Dim& symbol, Register x);
  /// Runs `body`, and forgets what it bound.
  void scoped(const std::function<void()>& body);

  /// The low bits of `dim`, as an int32 or an int64.
  Expression value(const Dim& dim, DType dtype = DType::kInt64);
  /// As an int64. A GPU computes it in 32 bits if it can, which takes half the instructions and registers.
  Expression word(const Dim& dim);
  /// `offset` elements of `size` bytes past `base`. The index is the part of the offset that differs between lanes, or
  /// else the part that changes most often.
  Place locate(Register base, const Dim& offset, std::int64_t size);

 private:
  Expression constant(std::int64_t number, DType dtype);
  Register leaf(const Atom& atom);
  bool is_vector(const Atom& atom);
  bool is_vector(const Dim::Term& term);
  Expression value(const Atom& atom);
  Expression value(const Dim::Term& term, DType dtype);
  Expression combine(Function function, std::vector<Expression> parts);

  Draft& draft_;
  Unbound unbound_;
  std::map<std::int64_t, Register> variables_;
  std::vector<std::pair<std::string, Register>> bound_;  // the last of a name counts
  std::map<std::string, Register> given_;                // by `unbound_`
};

/// Whether every value of `dim` is an int32.
bool fits_int32(const Dim& dim);

}  // namespace kiln::loop
