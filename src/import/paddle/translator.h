// Runs through the blocks of a program, and hands each operation to its converter.
#pragma once

#include "import/item.h"
#include "import/paddle/schedule.h"
#include "import/refusals.h"

namespace kiln::paddle {

using Scope = std::map<std::string, Item>;

/// It carries on past an operation that is unsupported, to find the others. What depends on one is a null `Item`.
class Translator {
 public:
  explicit Translator(const Program& program) : program_(program) {}

  /// Adds the operations of `plan` to `draft`, and gives the variables `results`. They see `given`, and the variables
  /// of any block that is being translated round them.
  Items translate(Draft& draft, const Schedule& plan, Scope given, const Names& results);

  const Program& program() const { return program_; }
  const Refusals& refusals() const { return refusals_; }

 private:
  Item find(const std::string& name, bool may_be_unwritten) const;
  Items convert(Draft& draft, const Schedule::Entry& entry);
  Item with_declared_rank(Draft& draft, const std::string& name, const Item& item) const;
  void refuse_unknown_operators_inside(const Operation& operation);

  const Program& program_;
  std::vector<Scope> scopes_;
  Refusals refusals_{"operation"};
};

}  // namespace kiln::paddle
