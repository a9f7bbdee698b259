// One node of a TFLite model, as its converter sees it.
#pragma once

#include "import/call.h"
#include "import/tflite/translator.h"

namespace kiln::tflite {

/// `input` gives a tensor as it is stored, which suits an operator that only moves elements; `number` gives what it
/// stands for. The translator converts each result to the type that its tensor declares, and quantises floats for it.
class Call : public BasicCall {
 public:
  Call(Translator& translator, Scope& scope, const Node& node, Items inputs);

  Translator& translator() const { return translator_; }

  /// A file leaves out the options that are zero.
  std::int64_t option(std::string_view name) { return integer(name, 0); }

  /// What the file declares of an input, an output, and a value inside the operator.
  const Declared& operand(std::size_t position) const { return declared(node_.inputs, position, "input"); }
  const Declared& result(std::size_t position = 0) const { return declared(node_.outputs, position, "output"); }
  const Declared& intermediate(std::size_t position) const;
  std::size_t output_count() const { return node_.outputs.size(); }
  std::size_t intermediate_count() const { return node_.intermediates.size(); }
  /// Whether the first input and the first output are both quantised.
  bool is_quantized() const { return operand(0).is_quantized() && result().is_quantized(); }

  /// An input in a type that has arithmetic: codes and narrow floats become float32.
  Value number(std::size_t position);
  /// Null if it is absent.
  Value optional_number(std::size_t position) { return optional_item(position) ? number(position) : Value(); }
  /// The same as `number`, for the weights of an operator that computes in floats.
  Value weights(std::size_t position);
  /// The reals that an integer input of any width stands for.
  Value dequantized(std::size_t position);

  /// The input that holds the state of a recurrent operator. It has `shape`, whatever batch the file declares.
  Value state(std::size_t position, const Shape& shape);
  /// Overwrites it.
  void update(std::size_t position, Value next);

 private:
  const Declared& declared(const std::vector<int>& tensors, std::size_t position, const char* role) const;

  Translator& translator_;
  Scope& scope_;
  const Node& node_;
};

}  // namespace kiln::tflite
