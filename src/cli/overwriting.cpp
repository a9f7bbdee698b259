#include "cli/overwriting.h"

#include <filesystem>

#include "cli/options.h"
#include "driver/dump.h"
#include "embed/c_library.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

namespace fs = std::filesystem;

struct InputFile {
  std::string role;
  std::string path;
};

std::vector<InputFile> input_files(const Arguments& arguments) {
  std::vector<InputFile> files{{"the model", arguments.model}};
  if (arguments.tuning) files.push_back({"the file of --tuning", *arguments.tuning});
  if (arguments.quantization) files.push_back({"the file of --quantization", *arguments.quantization});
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
  const auto header =
      arguments.emits_library() ? std::optional(embed::LibraryFiles(arguments.output.value()).header) : std::nullopt;
  for (const auto& output : {arguments.output, arguments.trace, arguments.html, header}) {
    if (std::error_code missing; output && fs::exists(*output, missing)) files.push_back(*output);
  }
  return files;
}

}  // namespace

void refuse_overwriting(const Arguments& arguments, const std::string& role, const std::string& input) {
  for (const std::string& output : output_files(arguments)) {
    if (std::error_code missing; fs::equivalent(input, output, missing))
      fail("the output ", quote(output), " would overwrite ", role);
  }
}

void refuse_overwriting(const Arguments& arguments) {
  for (const auto& [role, input] : input_files(arguments)) refuse_overwriting(arguments, role, input);
}

}  // namespace kiln::cli
