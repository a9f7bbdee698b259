#include "import/keras/layers/named_activations.h"

#include <algorithm>

#include "import/keras/layers/layers.h"
#include "ops/nonlinearities.h"
#include "ops/ordering.h"
#include "ops/rectifiers.h"
#include "ops/sorting.h"
#include "ops/statistics.h"

namespace kiln::keras {
namespace {

using namespace ops;

Value sparse_plus(Value x) {
  const Value raised = maximum(x + 1, scalar_like(x, 0));
  const Value below_one = less(x, scalar_like(x, 1));
  return where(below_one, raised * raised * 0.25, x);
}

struct NamedActivation {
  std::string_view name;
  Value (*formula)(Value);
  /// Before this version the name can only be that of a custom function.
  Version since;
};

/// The last that suits the version counts. Keras 2 also writes the names of TensorFlow's functions.
constexpr NamedActivation kNamedActivations[] = {
    {"celu", [](Value x) { return celu(x, 1); }, kKeras3},
    {"elu", [](Value x) { return elu(x, 1); }},
    {"exponential", ops::exp},
    {"gelu", gelu},
    {"glu", [](Value x) { return glu(x, -1); }, kKeras3},
    {"hard_shrink", [](Value x) { return hard_shrink(x, 0.5); }, kKeras3},
    {"hard_sigmoid", [](Value x) { return hard_sigmoid(x, 0.2, 0.5); }},
    {"hard_sigmoid", [](Value x) { return hard_sigmoid(x, 1.0 / 6, 0.5); }, kKeras3},
    {"hard_silu", hard_swish, kKeras3},
    {"hard_swish", hard_swish, kKeras3},
    {"hard_tanh", [](Value x) { return clamp(x, -1, 1); }, kKeras3},
    {"leaky_relu", [](Value x) { return leaky_relu(x, 0.2); }},
    {"log_sigmoid", log_sigmoid},
    {"log_softmax", [](Value x) { return log_softmax(x, {-1}); }},
    {"log_softmax_v2", [](Value x) { return log_softmax(x, {-1}); }},
    {"mish", mish},
    {"relu", relu},
    {"relu6", [](Value x) { return clamp(x, 0, 6); }},
    {"selu", standard_selu},
    {"sigmoid", sigmoid},
    {"silu", [](Value x) { return swish(x); }},
    {"soft_shrink", [](Value x) { return soft_shrink(x, 0.5); }, kKeras3},
    {"softmax", [](Value x) { return softmax(x, {-1}); }},
    {"softmax_v2", [](Value x) { return softmax(x, {-1}); }},
    {"softplus", softplus},
    {"softsign", softsign},
    {"sparse_plus", sparse_plus, kKeras3},
    {"sparse_sigmoid", [](Value x) { return hard_sigmoid(x, 0.5, 0.5); }, kKeras3},
    {"sparsemax", [](Value x) { return sparsemax(x, -1); }, kKeras3},
    {"squareplus", [](Value x) { return squareplus(x, 4); }, kKeras3},
    {"swish", [](Value x) { return swish(x); }},
    {"tanh", ops::tanh},
    {"tanh_shrink", tanh_shrink, kKeras3},
};

[[noreturn]] void refuse_activation(const std::string& name) {
  unsupported("the activation ", quote(name), " is a custom function, whose code Kiln does not run", kExportHint);
}

/// A function that is not one of keras.activations is written as an object, with the module that it came from.
std::string activation_name(const Datum& activation) {
  if (activation.is(Datum::Kind::kText)) return activation.text();
  if (!activation["config"].is(Datum::Kind::kText)) refuse_activation("<lambda>");
  const std::string module = activation["module"].is_null() ? "" : activation["module"].text();
  const std::string& name = activation["config"].text();
  if (!module.starts_with("keras.") && !module.starts_with("tensorflow.")) refuse_activation(name);
  return name;
}

}  // namespace

Value activate(Value x, const std::string& name, Version version) {
  if (name == "linear") return x;
  const NamedActivation* found = nullptr;
  for (const NamedActivation& activation : kNamedActivations) {
    if (activation.name == name && activation.since <= version) found = &activation;
  }
  if (!found) refuse_activation(name);
  return cast(found->formula(widened(x)), x.dtype());
}

Activation activation_of(Call& call, std::string_view attribute, const char* fallback) {
  if (std::ranges::count(call.layer().parts, attribute, &Layer::attribute) > 0) {
    return
        [&call, &layer = call.part(attribute)](Value x) { return cast(call.apply(layer, {x})[0].value(), x.dtype()); };
  }
  const std::string name = call.has(attribute) ? activation_name(call.attribute(attribute)) : fallback;
  return [name, version = call.version()](Value x) { return activate(x, name, version); };
}

Value general_relu(Call& call, Value x) {
  const double slope = call.real("negative_slope", 0);
  const double threshold = call.real("threshold", 0);
  if (slope != 0 && threshold == 0 && !call.has("max_value")) return leaky_relu(x, slope);
  Value y = threshold == 0 ? relu(x) : thresholded_relu(x, threshold);
  if (call.has("max_value")) y = clamp(threshold == 0 ? x : y, 0, call.real("max_value"));
  return slope == 0 ? y : y - relu(threshold - x) * slope;
}

Value squareplus(Value x, double b) { return (x + sqrt(x * x + b)) * 0.5; }

Value sparsemax(Value x, std::int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  // Of the thresholds that would make the first few sum to one, the right one is the greatest.
  const Value sorted = take_along(x, sort_positions(x, axis, true), axis);
  const Value counts = cast(coordinate(x.graph(), x.shape(), axis) + 1, x.dtype());
  const Value thresholds = (cumulative(Function::kAdd, sorted, axis) - 1) / counts;
  return relu(x - reduce(Function::kMax, thresholds, {axis}, kKeepDims));
}

}  // namespace kiln::keras
