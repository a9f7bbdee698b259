// The nodes of a model that Kiln cannot import. An importer carries on past each, so that one error lists them all.
#pragma once

#include <exception>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/unbound.h"

namespace kiln {

/// Thrown while converting a node that depends on a refused one. It is given up, but not listed.
struct Blocked : std::exception {};

Error unknown_operator();

class Refusals {
 public:
  /// `noun` is what the format calls a node.
  explicit Refusals(std::string noun = "node") : noun_(std::move(noun)) {}

  /// Lists a node that is unsupported. If `error` is bad input, throws it with the node in front instead.
  /// `kind` names the node's operator, and may come from the model.
  void add(const std::string& node, const std::string& kind, const Error& error);
  bool empty() const { return nodes_.empty(); }
  /// Fails if any node was listed.
  void expect_none() const;

 private:
  std::string noun_;
  /// By operator and reason.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> nodes_;
  /// What would lift all the refusals. None once there is one that nothing would.
  std::optional<Demands> demands_ = Demands();
};

}  // namespace kiln
