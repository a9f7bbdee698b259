#include "ir/printer.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "support/text.h"

namespace kiln {
namespace {

std::string name_text(const std::string& name) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  const bool bare = !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0]));
  return bare && std::ranges::all_of(name, plain) ? name : quote(name);
}

class Printer {
 public:
  Printer(const Graph& graph, std::string indent) : graph_(graph), indent_(std::move(indent)) {}

  std::string print() {
    std::vector<std::string> inputs;
    for (const auto& [name, value] : graph_.inputs()) {
      names_[value] = name.empty() ? cat("%", next_++) : "%" + name_text(name);
      inputs.push_back(cat(names_[value], ": ", value.type()));
    }
    std::string text = cat("graph(", join(inputs), ") {\n");
    for (const Node* node : graph_.nodes()) {
      if (!node->is(Primitive::kParameter)) text += cat(indent_, "  ", print(*node), "\n");
    }
    std::vector<std::string> outputs;
    for (const auto& [name, value, alias] : graph_.outputs()) {
      outputs.push_back(cat(name.empty() ? "" : name_text(name) + " = ", names_.at(value),
                            alias ? " into " + names_.at(graph_.inputs()[*alias].value) : ""));
    }
    return cat(text, indent_, "  return ", join(outputs), "\n", indent_, "}");
  }

 private:
  std::string print(const Node& node) {
    std::vector<std::string> results;
    for (const Value& result : node.results()) {
      names_[result] = cat("%", next_++);
      results.push_back(cat(names_[result], ": ", result.type()));
    }
    std::vector<std::string> operands;
    for (const Value& operand : node.operands) operands.push_back(names_.at(operand));
    std::vector<std::string> attributes;
    for (const auto& [name, attribute] : node.attributes.entries()) {
      attributes.push_back(name + " = " + std::visit([&](const auto& value) { return text(value); }, attribute.value));
    }
    std::vector<std::string> origins;
    for (const std::string& origin : node.origins) origins.push_back(quote(origin));

    const auto list = [](const char* open, const std::vector<std::string>& items, const char* close) {
      return items.empty() ? "" : cat(open, join(items), close);
    };
    return cat(list("", results, " = "), node.op->name, list("(", operands, ")"), list(" {", attributes, "}"),
               list(" from ", origins, ""));
  }

  std::string text(const Region& region) const { return Printer(*region, indent_ + "  ").print(); }
  static std::string text(const std::string& value) { return quote(value); }
  static std::string text(double value) { return float_to_string(value); }
  static std::string text(const auto& value) { return to_string(value); }

  const Graph& graph_;
  std::string indent_;
  std::map<Value, std::string> names_;
  int next_ = 0;
};

}  // namespace

std::string to_string(const Graph& graph) { return Printer(graph, "").print() + "\n"; }

}  // namespace kiln
