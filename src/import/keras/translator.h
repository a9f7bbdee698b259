// Adds a model's layers to a graph.
#pragma once

#include <map>

#include "import/draft.h"
#include "import/keras/files.h"
#include "import/keras/flow.h"
#include "import/keras/states.h"
#include "import/keras/weights.h"
#include "import/refusals.h"

namespace kiln::keras {

class Translator {
 public:
  Translator(Draft& draft, const Saved& saved, const Weights& weights)
      : draft_(draft), saved_(saved), weights_(weights) {}

  /// Adds what lies between the tensors that are `given` and those that are `wanted`.
  Flows run(const Layer& model, std::map<Reference, Flow> given, const std::vector<Reference>& wanted,
            bool training = false);
  /// Calls one layer, which may be a model. It has no results, or null ones, if something in or before it is refused.
  Flows apply(const Layer& layer, Arguments arguments, bool training);
  /// Fails if a layer was refused.
  void expect_all_supported() const { refusals_.expect_none(); }

  Draft& draft() const { return draft_; }
  const Saved& saved() const { return saved_; }
  States& states() { return states_; }
  /// The names of the layers that are being added, outermost first, with slashes between them.
  std::string scope() const { return join(scope_, "/"); }
  const Weights& weights() const { return weights_; }

 private:
  Flows apply_model(const Layer& model, Arguments arguments, bool training);
  Flows apply_or_refuse(const Layer& layer, Arguments arguments, bool training);

  Draft& draft_;
  const Saved& saved_;
  const Weights& weights_;
  Refusals refusals_{"layer"};
  std::vector<std::string> scope_;
  States states_{draft_.graph()};
};

/// The calls that `wanted` needs, in the order in which Keras makes them. Their `result` is 0.
std::vector<Reference> schedule(const Layer& model, const std::set<Reference>& given,
                                const std::vector<Reference>& wanted);

}  // namespace kiln::keras
