#include "cli/overwriting.h"

#include <filesystem>

#include "cli/options.h"
#include "driver/dump.h"
#include "import/onnx/manifest.h"
#include "import/onnx/onnx.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace kiln::cli {
namespace {

namespace fs = std::filesystem;

struct InputFile {
  std::string role;
  std::string path;
};

std::vector<std::string> data_files_of(const std::string& model) {
  if (std::error_code missing; !fs::is_regular_file(model, missing)) return {};
  const MappedFile file(model);
  if (!onnx::is_model(file.bytes())) return {};
  try {
    return onnx::data_files({.bytes = file.bytes(), .path = model});
  } catch (const Error& error) {
    throw error.within(cat("cannot read ", quote(model)));
  }
}

std::vector<InputFile> input_files(const Arguments& arguments) {
  std::vector<InputFile> files{{"the model", arguments.model}};
  for (const std::string& path : data_files_of(arguments.model)) files.push_back({"the model's external data", path});
  if (arguments.tuning) files.push_back({"the file of --tuning", *arguments.tuning});
  if (arguments.input_archive) files.push_back({"the file of --inputs", *arguments.input_archive});
  if (arguments.expected) files.push_back({"the file of --expected", *arguments.expected});
  for (const auto& [name, path] : parse_assignments("--input", arguments.inputs))
    files.push_back({cat("the file of --input ", quote(name)), path});
  for (const auto& [name, value] : parse_assignments("--const", arguments.constants)) {
    if (value.ends_with(".npy")) files.push_back({cat("the file of --const ", quote(name)), value});
  }
  return files;
}

/// Those that exist already.
std::vector<std::string> output_files(const Arguments& arguments) {
  std::vector<std::string> files = arguments.dump ? Dump::files_in(*arguments.dump) : std::vector<std::string>();
  for (const auto& output : {arguments.output, arguments.trace}) {
    if (std::error_code missing; output && fs::exists(*output, missing)) files.push_back(*output);
  }
  return files;
}

}  // namespace

void refuse_overwriting(const Arguments& arguments) {
  const std::vector<std::string> outputs = output_files(arguments);
  if (outputs.empty()) return;  // which saves parsing the model
  for (const auto& [role, input] : input_files(arguments)) {
    for (const std::string& output : outputs) {
      if (std::error_code missing; fs::equivalent(input, output, missing))
        fail("the output ", quote(output), " would overwrite ", role);
    }
  }
}

}  // namespace kiln::cli
