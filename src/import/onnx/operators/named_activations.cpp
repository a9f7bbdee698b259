#include "import/onnx/operators/named_activations.h"

#include <algorithm>
#include <cctype>
#include <limits>

#include "ops/activations.h"
#include "ops/map.h"
#include "ops/nonlinearities.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

using namespace ops;

struct Definition {
  std::string_view name;
  Value (*formula)(Value x, double alpha, double beta);
  // The defaults, of the parameters that it has.
  std::optional<float> alpha;
  std::optional<float> beta;
};

constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr Definition kDefinitions[] = {
    {"Affine", [](Value x, double alpha, double beta) { return x * alpha + beta; }, 1, 0},
    {"Clip", clamp, -kInfinity, kInfinity},
    {"Elu", [](Value x, double alpha, double) { return elu(x, alpha); }, 1},
    {"HardSigmoid", hard_sigmoid, 0.2F, 0.5F},
    {"HardSwish", [](Value x, double, double) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }},
    {"LeakyRelu", [](Value x, double alpha, double) { return leaky_relu(x, alpha); }, 0.01F},
    {"Relu", [](Value x, double, double) { return relu(x); }},
    {"ScaledTanh", [](Value x, double alpha, double beta) { return tanh(x * beta) * alpha; }, 1, 1},
    {"Selu", selu, 1.6732632F, 1.050701F},
    {"Sigmoid", [](Value x, double, double) { return sigmoid(x); }},
    {"Softplus", [](Value x, double, double) { return softplus(x); }},
    {"Softsign", [](Value x, double, double) { return softsign(x); }},
    {"Tanh", [](Value x, double, double) { return tanh(x); }},
    {"ThresholdedRelu", [](Value x, double alpha, double) { return thresholded_relu(x, alpha); }, 1},
};

double take_first(std::vector<double>& given, std::optional<float> fallback) {
  if (!fallback || given.empty()) return fallback.value_or(0);
  const double first = given.front();
  given.erase(given.begin());
  return first;
}

}  // namespace

Activation named_activation(const std::string& name, ActivationParameters& parameters) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const Definition& definition : kDefinitions) {
    if (!std::ranges::equal(definition.name, name, {}, lower, lower)) continue;
    const double alpha = take_first(parameters.alphas, definition.alpha);
    const double beta = take_first(parameters.betas, definition.beta);
    return [formula = definition.formula, alpha, beta](Value x) { return formula(x, alpha, beta); };
  }
  unsupported("the activation ", quote(name), " is not supported");
}

}  // namespace kiln::onnx
