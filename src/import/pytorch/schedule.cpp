#include "import/pytorch/schedule.h"

#include <algorithm>

#include "import/pytorch/operators/operators.h"
#include "import/pytorch/translator.h"

namespace kiln::pytorch {
namespace {

/// The names that a statement may write to.
Names written_by(const Statement& statement) {
  Names names;
  for (const auto& [role, argument] : statement.arguments) {
    if (role == "out" || (role == "self" && statement.is_in_place)) names = names_in(argument);
    if (!is_wrapper(statement) || argument["as_graph"].is_null()) continue;
    const Body inner(argument.at("as_graph").at("graph"));
    const auto writes = [](const Statement& each) { return !written_by(each).empty(); };
    if (std::ranges::any_of(inner.statements, writes)) return statement.operand_names();
  }
  return names;
}

/// For each name, those whose memory it may share, itself among them. What is given has memory of its own.
class Owners {
 public:
  Owners(const Body& body, const Names& given) {
    for (const Statement& statement : body.statements) {
      Names sources = written_by(statement);
      if (is_wrapper(statement) || may_give_view(statement)) sources = statement.operand_names();
      for (const std::string& name : statement.result_names()) {
        if (std::ranges::count(given, name) > 0) continue;
        for (const std::string& source : sources) of(name).merge(std::set(of(source)));
      }
    }
  }

  std::set<std::string>& of(const std::string& name) { return owners_.try_emplace(name, std::set{name}).first->second; }

 private:
  std::map<std::string, std::set<std::string>> owners_;
};

}  // namespace

Schedule schedule(const Body& body, const Names& given, const Names& outputs, const Names& lasting) {
  Owners owners(body, given);
  Schedule plan{.used = {outputs.begin(), outputs.end()}};
  std::set<std::string> read_later;  // the owners of memory
  const auto is_wanted = [&](const std::string& name) {
    return plan.used.contains(name) && std::ranges::count(given, name) == 0;
  };
  const auto is_read_later = [&](const std::string& name) {
    return std::ranges::any_of(owners.of(name), [&](const std::string& owner) { return read_later.contains(owner); });
  };
  for (const std::string& name : lasting) {
    plan.used.insert(name);
    read_later.merge(std::set(owners.of(name)));
  }
  for (auto statement = body.statements.rbegin(); statement != body.statements.rend(); ++statement) {
    if (std::ranges::none_of(statement->result_names(), is_wanted) &&
        std::ranges::none_of(written_by(*statement), is_read_later)) {
      continue;
    }
    plan.statements.push_back(&*statement);
    for (const std::string& name : statement->operand_names()) {
      plan.used.insert(name);
      read_later.merge(std::set(owners.of(name)));
    }
  }
  std::ranges::reverse(plan.statements);
  return plan;
}

}  // namespace kiln::pytorch
