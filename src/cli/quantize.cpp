#include "cli/quantize.h"

#include "cli/calibration.h"
#include "cli/interpreted.h"
#include "cli/interruption.h"
#include "cli/source.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

using enum quantize::Storage;

constexpr std::int64_t kDefaultBlockSize = 32;

quantize::Request request_of(const Arguments& arguments) {
  const std::string& mode = arguments.mode;
  const bool is_calibrated = mode == "int8";
  if (arguments.reduce_range && !is_calibrated) fail("--reduce-range is for --mode int8");
  if (arguments.block_size && !mode.ends_with("-weights"))
    fail("--block-size is for --mode int8-weights and int4-weights");
  if (arguments.block_size && *arguments.block_size < 0) fail("--block-size cannot be negative");
  if (is_calibrated && arguments.uses_random_inputs())
    fail("--mode int8 needs samples of the model's inputs: give --inputs FILE.npz");
  if (is_calibrated) return {.weights = arguments.reduce_range ? kInt7 : kInt8, .quantizes_inputs = true};
  if (mode == "int8-weights") return {kInt8, arguments.block_size.value_or(0)};
  if (mode == "int4-weights") return {kInt4, arguments.block_size.value_or(kDefaultBlockSize)};
  if (mode == "float16" || mode == "bfloat16") return {mode == "float16" ? kFloat16 : kBfloat16};
  fail("there is no mode ", quote(mode), "; the modes are int8, int8-weights, int4-weights, float16, bfloat16");
}

}  // namespace

Quantization quantize_model(const Arguments& arguments) {
  if (arguments.quantization && arguments.output) fail("--quantization measures a recipe, so there is nothing for -o");
  if (arguments.output && !arguments.output->ends_with(".json"))
    fail("a recipe is JSON, so ", quote(*arguments.output), " must end in .json");
  const quantize::Request request = arguments.quantization ? quantize::Request() : request_of(arguments);
  if (is_artifact_file(arguments.model))
    fail(quote(arguments.model), " is already compiled; quantising needs its source");
  if (arguments.target == kReferenceTarget)
    fail("the target \"reference\" is too slow to calibrate with; a recipe suits every target");
  Arguments in_floats = arguments;
  in_floats.quantization.reset();
  const Graph graph = read_source(in_floats);
  const quantize::Batches batches = read_batches(arguments, signature_of(graph));

  ProgressLine progress;
  const CompileOptions options = compile_options_of(
      arguments, pipeline_without(arguments.disabled_passes, target_of(arguments).target()), progress);
  const int threads = runtime::thread_count(arguments.threads);
  const auto compile = [&](const Graph& each) { return verification::compile_engine(each, options, threads); };
  Quantization result{arguments.output, arguments.quantization ? "given" : arguments.mode,
                      arguments.uses_random_inputs(), std::ssize(batches)};
  result.choice = arguments.quantization ? quantize::Choice{quantize::read_recipe(*arguments.quantization)}
                                         : quantize::choose_recipe(graph, request, batches, compile);
  if (result.choice.recipe.empty() && result.choice.float_layers.empty())
    fail("there is no layer of floats to quantise");
  result.outputs = quantize::output_errors(graph, result.choice.recipe, batches, compile);
  result.layers = quantize::layer_errors(graph, result.choice.recipe, batches, compile);
  const DeferredInterruption interruption;
  if (result.path) quantize::write_recipe(*result.path, result.choice.recipe);
  return result;
}

}  // namespace kiln::cli
