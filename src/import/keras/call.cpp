#include "import/keras/call.h"

#include <algorithm>

#include "import/keras/literals.h"
#include "import/keras/translator.h"
#include "ops/map.h"
#include "ops/named_weights.h"
#include "ops/views.h"

namespace kiln::keras {
namespace {

using enum Datum::Kind;

/// More than any window or count of heads, and small enough that products of two cannot overflow.
constexpr std::int64_t kLargestSetting = std::int64_t{1} << 30;

/// Whether a setting matters only while a layer is made or trained.
bool is_for_training(std::string_view name) {
  constexpr std::string_view kNames[] = {"name", "trainable", "seed", "autocast", "batch_input_shape", "input_shape"};
  return name.ends_with("_initializer") || name.ends_with("_regularizer") || name.ends_with("_constraint") ||
         name.starts_with("lora_") || std::ranges::count(kNames, name) > 0;
}

Datum::Fields attributes_of(const Layer& layer, Datum::Fields keywords) {
  // The configuration of a TFOpLambda is about the wrapper.
  if (!layer.type.starts_with("tf.")) std::ranges::copy(layer.config.fields(), std::back_inserter(keywords));
  std::erase_if(keywords, [&](const auto& field) {
    return is_for_training(field.first) || (field.first == "dtype" && !layer.is_operation);
  });
  return keywords;
}

template <typename Action>
auto within_part(const Layer& part, Action action) try {
  return action();
} catch (const Error& error) {
  rethrow_within(error, cat("its layer ", quote(part.name), " of the class ", quote(part.type)));
}

}  // namespace

Call::Call(Translator& translator, const Layer& layer, Arguments arguments, bool training)
    : BasicCall(translator.draft(), {}, attributes_of(layer, arguments.named)),
      translator_(translator),
      layer_(layer),
      arguments_(std::move(arguments)),
      training_(flag("training", training)) {}

Version Call::version() const { return translator_.saved().version; }
const std::string& Call::backend() const { return translator_.saved().backend; }

DType Call::float_type() const {
  constexpr std::string_view kMixed = "mixed_";
  const Datum& policy = layer_.config["dtype"];
  if (policy.is_null()) return DType::kFloat32;
  const std::string& name = policy.is(kText) ? policy.text() : policy.at("config").at("name").text();
  const DType dtype = dtype_named(name.starts_with(kMixed) ? name.substr(kMixed.size()) : name);
  // Before there were policies, this was the type of the model's input.
  return is_float(dtype) ? dtype : DType::kFloat32;
}

const Datum& Call::argument(std::size_t position, Names names) {
  static const Datum absent;
  read_positions_.insert(position);
  if (position < arguments_.positional.size()) return arguments_.positional[position];
  const auto* given = std::ranges::find_if(names, [&](std::string_view name) { return has(name); });
  return given == names.end() ? absent : attribute(*given);
}

Flows Call::flows_in(const Datum& argument) const {
  if (const Datum& position = argument[Arguments::kPlaceholder]; !position.is_null()) {
    if (static_cast<std::size_t>(position.integer()) >= arguments_.tensors.size()) fail("an argument is damaged");
    return {arguments_.tensors[position.integer()]};
  }
  Flows flows;
  const auto add = [&](const Datum& item) { std::ranges::move(flows_in(item), std::back_inserter(flows)); };
  if (argument.is(kList)) std::ranges::for_each(argument.list(), add);
  if (argument.is(kFields)) std::ranges::for_each(sorted_fields(argument), add, &Datum::Fields::value_type::second);
  if (argument.is(kTensor)) flows.emplace_back(ops::constant(graph(), argument.tensor()));
  return flows;
}

namespace {

Flows converted(Flows flows, DType dtype) {
  for (Flow& flow : flows) {
    const Value x = flow.value();
    if (is_float(x.dtype()) && x.dtype() != dtype) flow = {ops::cast(x, dtype), flow.mask()};
  }
  return flows;
}

}  // namespace

Flows Call::converted_flows_in(const Datum& argument) const { return converted(flows_in(argument), float_type()); }

Flows Call::masked_operands() {
  const Datum& first = argument(0, {"inputs", "x", "sequences", "data"});
  Flows flows;
  // Keras 2 writes a constant among a layer's inputs as plain numbers.
  for (const Datum& item : first.is(kList) ? first.list() : Datum::List{first}) {
    Flows within = flows_in(item);
    if (within.empty() && !item.is_null()) within = {ops::constant(graph(), tensor_of(item))};
    flows.insert(flows.end(), within.begin(), within.end());
  }
  if (flows.empty()) fail("it is given no tensor");
  const Datum& given = attribute("mask");
  const Datum::List masks = given.is(kList) ? given.list() : Datum::List{given};
  for (std::size_t i = 0; i < std::min(masks.size(), flows.size()); ++i) {
    for (const Flow& mask : flows_in(masks[i])) {
      flows[i] = mask.value() ? Flow(flows[i].value(), ops::cast(mask.value(), DType::kBool)) : Flow();
    }
  }
  return flows;
}

Flows Call::operands() { return converted(masked_operands(), float_type()); }

Flow Call::operand() {
  const Flows flows = operands();
  if (flows.size() != 1) fail("it takes one tensor, not ", flows.size());
  return flows[0];
}

Value Call::input() { return ops::cast(operand().value(), float_type()); }

Value Call::variable(const std::string& name) const {
  const auto own = translator_.weights().find(&layer_);
  if (own == translator_.weights().end()) throw Blocked();
  if (!own->second.contains(name)) return {};
  // An activation may be a layer with weights, and be applied in the body of a loop.
  Graph& home = arguments_.tensors.empty() ? graph() : arguments_.tensors[0].value().graph();
  // What adapt() has counted is no parameter.
  return ops::named_weight(ops::constant(home, own->second.at(name)),
                           {layer_.path + name, layer_.type != "Normalization"});
}

Value Call::weight(const std::string& name, const Shape& shape) const {
  const Value stored = variable(name);
  if (!stored) return {};
  const ops::Message misfit{cat("its ", name, " has the shape "), stored.shape(), ", but needs ", shape};
  if (stored.rank() != shape.size()) fail(misfit.format([](const Dim& extent) { return to_string(extent); }));
  for (std::int64_t axis = 0; axis < stored.rank(); ++axis) {
    ops::require(stored.graph(), shape[axis] - stored.dim(axis), misfit);
  }
  return ops::cast(stored, float_type());
}

Ints Call::per_axis(std::string_view name, std::int64_t rank, std::optional<Ints> fallback) {
  Ints values = attribute(name).is(kInteger) ? Ints(rank, integer(name)) : integers(name, std::move(fallback));
  const auto is_sound = [](std::int64_t value) { return value > 0 && value < kLargestSetting; };
  if (values.size() != rank || !std::ranges::all_of(values, is_sound)) {
    fail(name, " = ", values, " must be a positive number for each of ", rank, " axes");
  }
  return values;
}

Ints Call::axes(std::string_view name, std::int64_t rank, std::optional<Ints> fallback) {
  if (attribute(name).is(kTensor))
    return ops::normalize_axes(static_integers(flows_in(attribute(name))[0].value(), name), rank);
  return ops::normalize_axes(attribute(name).is(kInteger) ? Ints{integer(name)} : integers(name, std::move(fallback)),
                             rank);
}

bool Call::is_channels_first() {
  return choice<bool>("data_format", {{"channels_last", false}, {"channels_first", true}});
}

const Layer& Call::part(std::string_view attribute) {
  ignore(attribute);
  const auto found = std::ranges::find(layer_.parts, attribute, &Layer::attribute);
  if (found == layer_.parts.end()) fail("its ", attribute, " is missing");
  return *found;
}

Flows Call::apply(const Layer& part, Arguments arguments) {
  Flows results = within_part(part, [&] { return translator_.apply(part, std::move(arguments), training_); });
  if (results.empty() || std::ranges::any_of(results, [](const Flow& flow) { return !flow.value(); })) throw Blocked();
  return results;
}

Flows Call::apply(const Layer& part, const Flows& operands, Datum::Fields keywords) {
  Arguments arguments{.named = std::move(keywords)};
  Datum::List first;
  for (const Flow& flow : operands) first.push_back(arguments.placeholder(flow));
  arguments.positional = {first};
  return apply(part, std::move(arguments));
}

void Call::inspect(const Layer& part, const std::function<void(Call&)>& use) {
  within_part(part, [&] {
    if (!part.refusal.empty()) unsupported(part.refusal);
    Call inner(translator_, part, {}, training_);
    use(inner);
    inner.expect_all_used();
  });
}

Value Call::kept_state(std::size_t position, const Type& type) {
  return translator_.states().find(layer_, position, type, translator_.scope());
}
void Call::keep_states(const Values& states) { translator_.states().keep(layer_, states); }

void Call::expect_all_used() const {
  expect_all_read();
  for (std::size_t position = 0; position < arguments_.positional.size(); ++position) {
    if (!read_positions_.contains(position) && !arguments_.positional[position].is_null()) {
      unsupported("its argument ", position, " is not supported");
    }
  }
}

}  // namespace kiln::keras
