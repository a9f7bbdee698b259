// Converts the statements of one graph of a program in turn, and keeps what each name stands for.
#pragma once

#include <map>
#include <set>

#include "import/pytorch/program.h"
#include "import/pytorch/storage.h"
#include "import/refusals.h"

namespace kiln::pytorch {

class Call;
struct Operator;

class Translator {
 public:
  /// `ranges` are the program's bounds on its symbols.
  Translator(Draft& draft, const Body& body, const Datum& ranges, Refusals& refusals)
      : draft_(draft), body_(body), ranges_(ranges), refusals_(refusals) {}

  Draft& draft() const { return draft_; }
  const Body& body() const { return body_; }
  ElementType type_of(const std::string& name) const;

  /// Gives `name` memory of its own. A name keeps its first definition, which is how a graph is cut.
  void define(const std::string& name, const Item& item);
  Variable& find(const std::string& name);
  /// What it was before anything wrote to it.
  const Item& first_value(const std::string& name);
  /// The present value of an argument that is a name or a number.
  Value read(const Datum& argument);

  void translate(const Statement& statement);
  /// Adds a branch or the body of a loop to `draft`.
  Values run_region(const Body& body, Draft& draft, const Values& arguments) const;

 private:
  void convert(const Statement& statement);
  void inline_subgraph(const Statement& statement);
  std::vector<Variable> run(const std::vector<Variable>& arguments);
  void define(const std::string& name, Variable variable);
  void define_result(Call& call, const Operator& definition, const std::string& name, const Item& item);
  Item conformed(const std::string& name, const Item& item);
  bool shares_memory(Call& call, const Operator& definition, const std::string& name, Value result);

  Draft& draft_;
  const Body& body_;
  const Datum& ranges_;
  Refusals& refusals_;
  std::map<std::string, Variable> variables_;
  std::map<std::string, Item> first_values_;
  /// The results of refused statements.
  std::set<std::string> blocked_;
  /// The results that a converter left out, with its operator.
  std::map<std::string, std::string> left_out_;
};

/// Whether it only runs a subgraph, with gradients or autocast set somehow. The types in there already show the latter.
bool is_wrapper(const Statement& statement);

}  // namespace kiln::pytorch
