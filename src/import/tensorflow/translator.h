// Walks the graph and the functions of a model, and hands each operation to its converter.
#pragma once

#include <unordered_map>

#include "import/refusals.h"
#include "import/tensorflow/branches.h"
#include "import/tensorflow/variables.h"

namespace kiln::tensorflow {

/// A graph or a function that is being translated, or a branch or an iteration inside one.
struct Scope {
  Scope inside(Draft& region) const { return {region, network, structure, this}; }
  /// Null if neither it nor a scope round it has come to that operation.
  const Operands* find(Id id) const;

  Draft& draft;
  const Network& network;
  const Structure& structure;
  const Scope* outer = nullptr;
  /// An operation that is refused has that as its only result.
  std::unordered_map<Id, Operands> results;
};

/// Part of a loop. It may be called more than once.
using Subroutine = std::function<Operands(Draft&, const Operands&)>;

/// It carries on past an operation that is unsupported, to find the others.
class Translator {
 public:
  Translator(const ModelFile& file, Library& library, Variables& variables, bool stacks_lists)
      : file_(file), library_(library), variables_(variables), stacks_lists_(stacks_lists) {}

  const ModelFile& file() const { return file_; }
  Variables& variables() const { return variables_; }
  /// See `ListIsNotStacked`.
  bool stacks_lists() const { return stacks_lists_; }
  bool is_in_function() const { return !callers_.empty(); }
  const Refusals& refusals() const { return refusals_; }

  /// Adds to `scope` all that `targets` need.
  void run(Scope& scope, const Ids& targets);
  Operand operand(const Scope& scope, Edge edge);
  /// An operand that must be a tensor, as a value of `draft`.
  Value tensor(Draft& draft, const Operand& operand);

  /// A function is translated afresh for each call.
  Operands call(Draft& draft, const std::string& function, const Operands& arguments);
  /// These also take the state through their regions.
  Operands branch(Draft& draft, Value selector, std::size_t sides, const Side& side);
  Operands loop(Draft& draft, const Operands& initial, const Subroutine& test, const Subroutine& body);

 private:
  Operands evaluate(Scope& scope, const Edges& edges);
  void translate(Scope& scope, Id id);
  Operands convert(Scope& scope, const Operation& operation);
  void run_conditional(Scope& scope, const Ids& merges, const Conditional& conditional);
  void run_frame(Scope& scope, const Ids& exits, const Frame& frame);

  const ModelFile& file_;
  Library& library_;
  Variables& variables_;
  bool stacks_lists_;
  Refusals refusals_;
  std::vector<const Routine*> callers_;
  Shape iterations_;
  int depth_ = 0;
  std::int64_t translated_ = 0;
};

}  // namespace kiln::tensorflow
