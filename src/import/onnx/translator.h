// Walks the graphs of a model, and hands each node to its converter.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "import/item.h"
#include "import/onnx/functions.h"
#include "import/onnx/tensors.h"
#include "import/refusals.h"

namespace kiln::onnx {

/// It carries on past a node that is unsupported, to find the others. What depends on one is a null `Item`.
class Translator {
 public:
  Translator(const proto::Model& model, const ModelFile& file, SideFiles& external);

  /// Adds to `draft` what computes `outputs` from `given`.
  Items translate(Draft& draft, const proto::Graph& source, std::map<std::string, Item> given,
                  const std::vector<std::string>& outputs);
  /// The same for all of a subgraph, which also sees the names of the graphs round it. If an output is null, the node
  /// that it belongs to is given up.
  Items translate_subgraph(Draft& draft, const proto::Graph& subgraph, const Items& arguments,
                           const std::optional<Dim>& iteration);
  /// Of the loops round the node that is being converted, from the outermost.
  Shape iterations() const;

  /// Fails if any node was unsupported, listing them all.
  void expect_all_supported() const { refusals_.expect_none(); }

  Tensor tensor(const proto::Tensor& stored) { return read_tensor(stored, file_, external_); }

 private:
  using Opsets = std::map<std::string, std::int64_t>;  // by domain

  struct Scope {
    Draft* draft;
    Opsets opsets;
    std::map<std::string, Item> items;
    std::optional<Dim> iteration;  // if it is the body of a loop
    std::map<std::string, const proto::Tensor*> weights;
  };

  Items translate_in(Scope scope, const proto::Graph& source, const std::vector<std::string>& outputs);
  Item find(const std::string& name);
  void translate_node(const proto::Node& node, const std::set<std::string>& used);
  bool is_known(const proto::Node& node) const;
  Items convert(const proto::Node& node, const std::set<std::string>& used);
  Items call_function(const proto::Function& function, const proto::Node& node, const Items& inputs,
                      const std::set<std::string>& used);
  void refuse(const proto::Node& node, const Error& reason);
  void refuse_unknown_operators_inside(const proto::Node& node);
  std::string describe_operator(const proto::Node& node) const;

  const ModelFile& file_;
  SideFiles& external_;
  Functions functions_;
  Opsets model_opsets_;
  std::vector<Scope> scopes_;
  Refusals refusals_;
};

}  // namespace kiln::onnx
