// Walks the graphs of a model, and hands each node to its converter.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "import/evaluator.h"
#include "import/onnx/tensors.h"
#include "support/unbound.h"

namespace kiln::onnx {

/// It carries on past a node that is unsupported, to find the others. What depends on one is a null `Value`.
class Translator {
 public:
  Translator(const proto::Model& model, const ModelFile& file, ExternalData& external, Graph& graph);

  /// Adds what computes `outputs` from `given`. A subgraph also sees the names of the graphs round it.
  Values translate(const proto::Graph& source, std::map<std::string, Value> given,
                   const std::vector<std::string>& outputs);

  /// Fails if any node was unsupported, listing them all.
  void expect_all_supported() const;

  Graph& graph() { return graph_; }
  Evaluator& evaluator() { return evaluator_; }
  Tensor tensor(const proto::Tensor& stored) { return read_tensor(stored, file_, external_); }

 private:
  struct Scope {
    std::map<std::string, Value> values;
    std::map<std::string, const proto::Tensor*> weights;
  };

  Value find(const std::string& name);
  void translate_node(const proto::Node& node, const std::set<std::string>& used);
  Values convert(const proto::Node& node, const std::set<std::string>& used);
  std::string describe_operator(const proto::Node& node) const;

  const ModelFile& file_;
  ExternalData& external_;
  Graph& graph_;
  Evaluator evaluator_;
  std::map<std::string, std::int64_t> opsets_;  // by domain
  std::vector<Scope> scopes_;
  /// For each operator and reason, the names of the nodes.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> refusals_;
  /// What would lift all the refusals. None once there is one that nothing would.
  std::optional<Demands> demands_ = Demands();
};

}  // namespace kiln::onnx
