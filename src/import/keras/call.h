// One call of a layer or an operation, as its converter sees it.
#pragma once

#include <functional>

#include "import/call.h"
#include "import/keras/flow.h"

namespace kiln::keras {

class Translator;

/// Its attributes are the keyword arguments, and then the layer's configuration.
class Call : public BasicCall {
 public:
  using Names = std::initializer_list<std::string_view>;

  /// `training` is what the call round it was told.
  Call(Translator& translator, const Layer& layer, Arguments arguments, bool training);

  const Layer& layer() const { return layer_; }
  Version version() const;
  bool is_keras2() const { return version() < kKeras3; }
  const std::string& backend() const;
  /// Whether the model insists on `training=True` here.
  bool is_training() const { return training_; }
  /// The float that the layer's policy computes in.
  DType float_type() const;

  /// The argument at `position`, or under one of the names that Keras and TensorFlow have for it. Null if absent.
  const Datum& argument(std::size_t position, Names names);
  /// The tensors within an argument, as they were given.
  Flows flows_in(const Datum& argument) const;
  /// The same, with floats converted to `float_type`.
  Flows converted_flows_in(const Datum& argument) const;
  /// The tensors of the first argument, with the masks of the argument `mask` in place of their own.
  Flows masked_operands();
  /// The same, converted.
  Flows operands();
  /// For a layer that takes one tensor.
  Flow operand();
  /// That tensor as `float_type`, even if it holds integers.
  Value input();

  /// A variable as it is stored. Null if the layer is configured without it.
  Value variable(const std::string& name) const;
  /// The same as `float_type`. It is required to have `shape`.
  Value weight(const std::string& name, const Shape& shape) const;

  /// An attribute with a positive number for each of `rank` axes, or one for all.
  Ints per_axis(std::string_view name, std::int64_t rank, std::optional<Ints> fallback = {});
  /// An attribute that is one axis or several, counted from the start and ascending.
  Ints axes(std::string_view name, std::int64_t rank, std::optional<Ints> fallback = {});
  bool is_channels_first();

  /// The layer within this one under that attribute. Fails if there is none.
  const Layer& part(std::string_view attribute);
  Flows apply(const Layer& part, Arguments arguments);
  Flows apply(const Layer& part, const Flows& operands, Datum::Fields keywords = {});
  /// For a part that is not called as a whole: gives `use` a call of it without arguments.
  void inspect(const Layer& part, const std::function<void(Call&)>& use);
  /// For a stateful layer: one of the states that its last call left, in this run or the one before.
  Value kept_state(std::size_t position, const Type& type);
  void keep_states(const Values& states);

  void expect_all_used() const;

 private:
  Translator& translator_;
  const Layer& layer_;
  Arguments arguments_;
  bool training_;
  std::set<std::size_t> read_positions_;
};

}  // namespace kiln::keras
