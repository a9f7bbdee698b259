#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "support/error.h"

namespace kiln::cli {
namespace {

CLI::Option* add_repeated(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                          const std::string& form, const std::string& help) {
  return command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

/// A command, with the options that say how to compile its model.
CLI::App& add_command(CLI::App& app, Arguments& arguments, Command which, const std::string& name,
                      const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&arguments, which] { arguments.command = which; });
  const bool needs_source =
      which == Command::kCompile || which == Command::kTune || which == Command::kQuantize || which == Command::kPlan;
  const char* model = needs_source ? "A source model" : "A source model or an artifact";
  command.add_option("MODEL", arguments.model, model)->type_name("")->required();
  command.add_option("--weights", arguments.weights, "The model's weights, if they are not beside it")
      ->type_name("PATH");
  command.add_option("--signature", arguments.signature, "Which signature or program, if the model has several")
      ->type_name("KEY");
  command
      .add_option("--target", arguments.target,
                  "host (the default), reference, cuda, opencl, or CPUs such as x86-64-v3,x86-64-v4")
      ->type_name("TARGET");
  add_repeated(command, "--plugin", arguments.plugins, "FILE.so", "Load operators and back ends from a library");
  add_repeated(command, "--shape", arguments.shapes, "INPUT=1x3x224x224", "An input's shape; a word is a symbol");
  add_repeated(command, "--dim", arguments.dimensions, "NAME=SIZE", "The size of every input dimension of that name");
  add_repeated(command, "--const", arguments.constants, "INPUT=VALUE", "Make an input constant: 1, [2,3] or FILE.npy");
  command
      .add_option(
          "--quantization", arguments.quantization,
          which == Command::kQuantize ? "Measure this recipe, and write none" : "Follow a recipe of `kiln quantize`")
      ->type_name("FILE.json");
  if (which == Command::kQuantize) return command;
  CLI::Option* grad =
      command.add_option("--grad", arguments.gradients, "Give an output's gradients")->type_name("OUTPUT:INPUT,...");
  command.add_flag("--recompute", arguments.recompute, "Save memory in those, at some cost in time")->needs(grad);
  add_repeated(command, "--state", arguments.states, "OUTPUT=INPUT", "Keep an output as the next run's input");
  if (which == Command::kPlan) return command;
  add_repeated(command, "--disable-pass", arguments.disabled_passes, "NAME", "Turn off a pass, such as fusion");
  if (which == Command::kTune) return command;
  command.add_option("--dump", arguments.dump, "Write the IR after each stage into a folder")->type_name("FOLDER");
  add_repeated(command, "--backend", arguments.backends, "NAME", "Let a back end, such as cublaslt, take what it can");
  command.add_flag("--guard-pages", arguments.guard_pages, "Put guard pages round every buffer (slow)");
  command.add_option("--tuning", arguments.tuning, "Follow the records of `kiln tune`")->type_name("FILE.json");
  return command;
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  add_repeated(command, "--input", arguments.inputs, "INPUT=FILE.npy", "One input; with none, all are random");
  command.add_option("--inputs", arguments.input_archive, "Inputs, by their names")->type_name("FILE.npz");
  command.add_option("--threads", arguments.threads, "By default, one for each available CPU")->type_name("N");
}

/// A command that runs a model does so on the ranks of its job, and takes whole tensors.
void add_sharding_options(CLI::App& command, Arguments& arguments, bool runs) {
  CLI::Option* shard = add_repeated(command, "--shard", arguments.shard, "auto|TENSOR=2x1",
                                    "Spread the model over ranks; a tensor may be given its slices along each axis");
  std::vector<CLI::Option*> options{
      command.add_option("--memory", arguments.memory, "The most for each rank, such as 4GB")->type_name("SIZE"),
      add_repeated(command, "--expect", arguments.expected_sizes, "NAME=SIZE",
                   "Plan for this size of a dimension that stays open"),
      command.add_option("--link-speed", arguments.link_speed, "Bytes a second between ranks; mpirun measures it")
          ->type_name("SIZE"),
      command.add_option("--link-latency", arguments.link_latency, "The time of an empty message")
          ->type_name("SECONDS")};
  if (!runs) {
    options.push_back(
        command.add_option("--devices", arguments.devices, "By default, the ranks of this job")->type_name("N"));
    options.push_back(
        command.add_option("--threads", arguments.threads, "Those that each rank will have")->type_name("N"));
    options.push_back(add_repeated(command, "--part", arguments.parts, "NAME",
                                   "Each rank has only its part of this input or output"));
  }
  for (CLI::Option* option : options) {
    if (command.get_name() != "plan") option->needs(shard);
  }
}

void expect_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (std::ranges::count(names, word) == 0)
    fail("there is no command ", quote(word), "; the commands are ", join(names));
}

}  // namespace

std::optional<Arguments> parse_arguments(const std::vector<std::string>& words, std::ostream& help) {
  Arguments arguments{};
  CLI::App app("Compiles trained models into one file of fast native code.", "kiln");
  app.set_version_flag("--version", "kiln " KILN_VERSION);
  app.require_subcommand(0, 1);

  CLI::App& compile = add_command(app, arguments, Command::kCompile, "compile", "Compile a model into an artifact");
  compile.add_option("-o,--output", arguments.output, "The file to write")
      ->type_name("FILE.kiln|libNAME.a")
      ->required();
  compile.add_option("--emit", arguments.emit, "An artifact (the default), or a static library and NAME.h beside it")
      ->check(CLI::IsMember({"artifact", "c-lib"}));

  CLI::App& run = add_command(app, arguments, Command::kRun, "run", "Run a model once");
  add_run_options(run, arguments);
  run.add_option("-o,--output", arguments.output, "Where to save the outputs")->type_name("FILE.npz");

  CLI::App& bench = add_command(app, arguments, Command::kBench, "bench", "Measure a model's latency");
  add_run_options(bench, arguments);
  CLI::App& profile = add_command(app, arguments, Command::kProfile, "profile", "Time each kernel of a model");
  add_run_options(profile, arguments);
  profile.add_option("--trace", arguments.trace, "Write one run as a Chrome trace")->type_name("FILE.json");
  for (CLI::App* command : {&bench, &profile}) {
    command->add_option("--runs", arguments.runs, "By default, as many as fit in two seconds")->type_name("N");
  }

  CLI::App& inspect = add_command(app, arguments, Command::kInspect, "inspect", "Show what is in a model");
  for (CLI::App* command : {&profile, &inspect})
    command->add_option("--html", arguments.html, "Write a page with the graph and its kernels")
        ->type_name("FILE.html");

  CLI::App& verify = add_command(app, arguments, Command::kVerify, "verify", "Check a model's compiled results");
  add_run_options(verify, arguments);
  verify
      .add_option("--expected", arguments.expected,
                  "Outputs by name, or an ONNX test folder; by default the interpreter's")
      ->type_name("FILE.npz|FOLDER");

  CLI::App& tune = add_command(app, arguments, Command::kTune, "tune", "Time other strategies, and record the faster");
  add_run_options(tune, arguments);
  tune.add_option("--budget", arguments.budget_seconds, "The most time to take; by default 60")->type_name("SECONDS");
  tune.add_option("-o,--output", arguments.output, "The records to write or add to; by default NAME.tuning.json")
      ->type_name("FILE.json");

  CLI::App& quantize = add_command(app, arguments, Command::kQuantize, "quantize",
                                   "Write a recipe for fewer bits, and measure its error");
  add_run_options(quantize, arguments);
  quantize.add_option("--mode", arguments.mode, "int8 (the default), int8-weights, int4-weights, float16 or bfloat16")
      ->type_name("MODE");
  quantize.add_option("--block-size", arguments.block_size, "Weights that share a scale; by default 32 for int4")
      ->type_name("N");
  quantize.add_flag("--reduce-range", arguments.reduce_range, "7-bit weights, which are faster on x86 without VNNI");
  quantize.add_option("-o,--output", arguments.output, "The recipe to write; by default NAME.quantization.json")
      ->type_name("FILE.json");

  CLI::App& plan = add_command(app, arguments, Command::kPlan, "plan", "Show how a model would be spread over devices");
  for (CLI::App* command : {&compile, &run, &bench, &plan})
    add_sharding_options(*command, arguments, command == &run || command == &bench);
  CLI::App& devices = *app.add_subcommand("devices", "List the devices that can run models, and why others cannot");
  devices.callback([&] { arguments.command = Command::kDevices; });
  for (CLI::App* command : {&bench, &profile, &inspect, &verify, &tune, &quantize, &plan, &devices})
    command->add_flag("--json", arguments.json, "Print JSON");

  if (!words.empty() && !words[0].starts_with('-')) expect_command(app, words[0]);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request, help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail(error.what(), "\n  `kiln --help` lists the commands, and `kiln COMMAND --help` the options of one");
  }
  if (app.get_subcommands().empty()) fail("a command is required\n\n", app.help());
  if (arguments.command == Command::kTune && !arguments.output)
    arguments.output = std::filesystem::path(arguments.model).stem().string() + ".tuning.json";
  if (arguments.command == Command::kQuantize && !arguments.output && !arguments.quantization)
    arguments.output = std::filesystem::path(arguments.model).stem().string() + ".quantization.json";
  return arguments;
}

}  // namespace kiln::cli
