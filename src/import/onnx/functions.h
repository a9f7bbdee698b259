// The functions that a model defines for its own nodes to call.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "import/onnx/parse.h"

namespace kiln::onnx {

/// The default domain has two names. This is the empty one.
std::string domain_name(const std::string& domain);

class Functions {
 public:
  /// Fails if one calls itself or is defined twice, or if the model is too large or too deep once they are inlined.
  explicit Functions(const proto::Model& model);

  /// The one that `node` calls. Null if there is none.
  const proto::Function* find(const proto::Node& node) const;
  /// The body of `function`, with the attributes that `call` gives it. Its names start with that of `call`. It has an
  /// input for each that `call` does not leave out.
  proto::Graph instantiate(const proto::Function& function, const proto::Node& call);

 private:
  std::map<std::tuple<std::string, std::string, std::string>, const proto::Function*> by_domain_name_and_overload_;
  /// Those of graphs that were passed as attributes, each time that one was used. The constructor counts them once.
  std::int64_t passed_nodes_ = 0;
};

}  // namespace kiln::onnx
