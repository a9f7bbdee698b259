#include "cli/calibration.h"

#include <algorithm>
#include <cmath>

#include "artifact/signature.h"
#include "cli/inputs.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

/// Of an axis that the model leaves open. More would only take memory.
constexpr std::int64_t kSamplesInBatch = 8;

void expect_finite(const std::string& name, const Tensor& samples) {
  if (samples.size() == 0 && samples.shape()[0] == 0)
    fail(quote(name), " is empty: it has the shape ", samples.shape());
  for (std::int64_t i = 0; is_float(samples.dtype()) && i < samples.size(); ++i) {
    if (!std::isfinite(samples.float_at(i)))
      fail(quote(name), " is not finite: its element ", i, " is ", float_to_string(samples.float_at(i)));
  }
}

/// With an axis more than the port, the first counts runs. Otherwise it is the port's batch, of any length.
std::vector<Tensor> cut_into_runs(const Tensor& samples, const artifact::Port& port, bool has_open_batch) {
  const bool counts_runs = samples.shape().size() == port.shape.size() + 1;
  if (!counts_runs && (port.shape.empty() || samples.shape().size() != port.shape.size())) return {samples};
  const std::int64_t count = samples.shape()[0];
  const auto* fixed = counts_runs ? nullptr : std::get_if<std::int64_t>(port.shape.data());
  const std::int64_t step = counts_runs ? 1 : fixed ? *fixed : has_open_batch ? kSamplesInBatch : count;
  if (fixed && (step == 0 || count % step != 0))
    fail(quote(port.name), " has ", count, " samples, which are no whole batches for ", type_of(port));
  const std::size_t sample_bytes = samples.bytes().size() / count;
  std::vector<Tensor> runs;
  for (std::int64_t first = 0; first < count; first += step) {
    Ints shape = samples.shape();
    shape[0] = std::min(step, count - first);
    const std::span bytes = samples.bytes().subspan(first * sample_bytes, shape[0] * sample_bytes);
    runs.emplace_back(samples.dtype(), Ints(shape.begin() + counts_runs, shape.end()),
                      std::vector(bytes.begin(), bytes.end()));
  }
  return runs;
}

quantize::Batches batches_of(Inputs inputs, const artifact::Signature& signature) {
  // An open first axis is surely a batch only if all the inputs that vary share it.
  const auto shares_batch = [&](const artifact::Port& port) {
    return !port.shape.empty() && port.shape[0] == signature.inputs[0].shape[0];
  };
  const bool has_open_batch = std::ranges::all_of(signature.inputs, shares_batch);
  quantize::Batches batches(1);
  for (const artifact::Port& port : signature.inputs) {
    const auto given = std::ranges::find(inputs.arrays, port.name, &NamedArrays::value_type::first);
    if (given == inputs.arrays.end()) fail("it has nothing for the input ", quote(port.name));
    const Tensor samples(given->second.dtype, given->second.shape, std::move(given->second.bytes));
    if (!inputs.random) expect_finite(port.name, samples);
    const std::vector<Tensor> runs =
        inputs.random ? std::vector{samples} : cut_into_runs(samples, port, has_open_batch);
    if (batches.size() == 1) batches.resize(runs.size(), verification::Tensors(batches[0]));
    if (runs.size() != batches.size() && runs.size() != 1)
      fail(quote(port.name), " has samples for ", runs.size(), " runs, and an earlier input for ", batches.size());
    for (std::size_t i = 0; i < batches.size(); ++i) batches[i].push_back(runs[i % runs.size()]);
  }
  return batches;
}

}  // namespace

quantize::Batches read_batches(const Arguments& arguments, const artifact::Signature& signature) try {
  NamedArrays given = read_inputs(arguments);
  if (given.empty() && !arguments.uses_random_inputs()) fail("it is empty");
  return batches_of(arrange_inputs(std::move(given), signature, arguments), signature);
} catch (const Error& error) {
  throw error.within("cannot use the calibration data");
}

}  // namespace kiln::cli
