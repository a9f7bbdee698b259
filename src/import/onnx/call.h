// One node of a model, as its converter sees it.
#pragma once

#include "import/call.h"
#include "import/onnx/parse.h"

namespace kiln::onnx {

class Translator;

class Call : public BasicCall {
 public:
  Call(Translator& translator, Draft& draft, const proto::Node& node, std::int64_t opset, Items inputs);

  std::int64_t opset() const { return opset_; }
  std::int64_t output_count() const;
  /// Whether it has an output at `first` or later. One with an empty name is absent.
  bool has_output_from(std::size_t first) const;

  /// The format's reals are float32, and so are their defaults.
  double real(std::string_view name, std::optional<double> fallback = {});
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  /// A tensor, a number or a list of numbers, as a constant.
  Value constant(std::string_view name);

  /// What is the attribute `name` before the opset `since`, and from then on an input. Null if it is absent.
  Value optional_argument(std::string_view name, std::size_t position, std::int64_t since);
  Value argument(std::string_view name, std::size_t position, std::int64_t since);

  /// Adds the nodes of a subgraph to `draft`, and gives its outputs. One that runs several times has an `iteration`.
  Items run_subgraph(std::string_view name, Draft& draft, const Items& arguments,
                     const std::optional<Dim>& iteration = {});
  /// Of the loops round this node, from the outermost.
  Shape iterations() const;
  /// Whether a subgraph declares one axis for its input at `position`.
  bool takes_vector(std::string_view name, int position);
  /// The element types that a subgraph declares for its outputs.
  std::vector<DType> declared_output_types(std::string_view name);
  /// An empty optional, for a value of the type that an attribute holds.
  Nothing nothing_of_type(std::string_view name);

 private:
  const proto::Attribute& stored(std::string_view name);
  const proto::Graph& subgraph(std::string_view name);

  Translator& translator_;
  const proto::Node& node_;
  std::int64_t opset_;
};

}  // namespace kiln::onnx
