// A model that is a list of layers over named tensors, with no control flow. Caffe, Caffe2, Core ML, Darknet, MXNet and
// OneFlow are each parsed into this.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/call.h"
#include "import/converters.h"
#include "import/inputs.h"
#include "import/refusals.h"

namespace kiln::network {

using Names = std::vector<std::string>;

/// It reads the last that was written under each name, so it may work in place. An empty name is an absent input.
struct Layer {
  std::string name;
  std::string type;
  Names inputs;
  Names outputs;
  Datum::Fields attributes;
  /// In a format whose inputs go by keyword, that of each.
  Names roles;
};

struct Network {
  struct Output {
    std::string name;
    std::string tensor;
  };

  std::vector<DeclaredInput> inputs;
  std::map<std::string, Tensor> weights;
  std::vector<Layer> layers;
  std::vector<Output> outputs;
};

/// What a format makes of its layers.
struct Dialect {
  /// What it calls one.
  std::string noun;
  std::function<bool(const Layer&)> knows;
  std::function<Items(Draft&, const Layer&, Items inputs)> convert;
};

/// `find` gives the `Converter<Call>` of a type, or null. A `Call` is made of a draft, a layer, its inputs and `extra`.
template <typename Call, typename Find, typename... Extra>
Dialect dialect_of(std::string noun, Find find, Extra&... extra) {
  return {std::move(noun), [find](const Layer& layer) { return find(layer.type) != nullptr; },
          [find, &extra...](Draft& draft, const Layer& layer, Items inputs) {
            Call call(draft, layer, std::move(inputs), extra...);
            Items outputs = find(layer.type)->convert(call);
            call.expect_all_read();
            return outputs;
          }};
}

/// Only the layers that the outputs need are converted.
Graph translate(const Network& network, const ReadOptions& options, const Dialect& dialect);

/// For a format in which whatever has no value is an input. Fails if one of those, for which the user gives no shape,
/// is a later input of a layer of one of these types. `advice` ends the message.
void expect_weights(const Network& network, const ReadOptions& options, const std::set<std::string_view>& types,
                    const std::string& advice);

/// Sizes that are not positive are left open.
DeclaredInput declared(const std::string& name, DType dtype, const Ints& shape);

}  // namespace kiln::network
