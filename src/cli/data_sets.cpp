#include "cli/data_sets.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "artifact/signature.h"
#include "cli/inputs.h"
#include "cli/options.h"
#include "import/onnx/tensor_file.h"
#include "runtime/inputs.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

namespace fs = std::filesystem;
using Ports = std::vector<artifact::Port>;

constexpr std::string_view kFolderPrefix = "test_data_set_";

bool has_port(const Ports& ports, const std::string& name) {
  return std::ranges::count(ports, name, &artifact::Port::name) > 0;
}

Expected arrange_outputs(const NamedArrays& arrays, const artifact::Signature& signature) {
  const Ports& ports = signature.outputs;
  std::vector<std::string> names;
  for (const artifact::Port& port : ports) names.push_back(quote(port.name));
  for (const auto& [name, array] : arrays) {
    if (!has_port(ports, name)) fail("the model has no output ", quote(name), "; its outputs are ", join(names));
  }
  Expected tensors;
  for (const artifact::Port& port : ports) {
    const auto found = std::ranges::find(arrays, port.name, &NamedArrays::value_type::first);
    if (found == arrays.end() && is_state_output(signature, tensors.size())) {
      tensors.emplace_back();
      continue;
    }
    if (found == arrays.end()) fail("the expected outputs lack ", quote(port.name));
    const Array& array = found->second;
    tensors.emplace_back(std::in_place, array.is_untyped && is_storage_only(port.dtype) ? port.dtype : array.dtype,
                         array.shape, array.bytes);
  }
  return tensors;
}

NamedArrays read_expected(const std::string& path, const Ports& ports) {
  if (!path.ends_with(".npy")) return read_npz(path);
  if (ports.size() != 1) fail("an .npy file holds one array, but the model has ", ports.size(), " outputs: use .npz");
  return {{ports[0].name, read_npy(path)}};
}

DataSet arrange(NamedArrays given, const artifact::Signature& signature, const Arguments& arguments) {
  const Inputs inputs = arrange_inputs(std::move(given), signature, arguments);
  runtime::check_inputs(signature, inputs.views);
  DataSet set{.random = inputs.random};
  for (const artifact::Port& port : signature.inputs) {
    const Array& array = std::ranges::find(inputs.arrays, port.name, &NamedArrays::value_type::first)->second;
    set.inputs.emplace_back(array.dtype, array.shape, array.bytes);
  }
  return set;
}

/// The file of a sequence or an optional holds another message, and nothing in it says so.
void expect_tensors(const Ports& ports, std::string_view kind) {
  for (std::size_t i = 1; i < ports.size(); ++i) {
    if (ports[i].role == artifact::Port::Role::kValue) continue;
    unsupported(kind, " ", quote(ports[i - 1].name), " is a sequence or an optional, and only tensors are read from a ",
                "test folder: give it and ", quote(ports[i].name), " in an .npz archive");
  }
}

/// The files `kind`_0.pb, `kind`_1.pb and so on. Many have no name or a stale one, and those go by their position.
NamedArrays read_numbered(const fs::path& folder, std::string_view kind, const Ports& ports,
                          const std::map<std::string, std::string>& constants = {}) {
  NamedArrays arrays;
  std::error_code unreadable;
  for (int number = 0;; ++number) {
    const fs::path path = folder / cat(kind, "_", number, ".pb");
    if (!fs::exists(path, unreadable)) return arrays;
    expect_tensors(ports, kind);
    const auto [name, tensor] = onnx::read_tensor_file(path);
    if (constants.contains(name)) continue;
    if (arrays.size() == ports.size()) {
      fail("it has more than the model's ", ports.size(), " ", kind, ports.size() == 1 ? "" : "s",
           constants.empty() ? "" : "\n  the tensor for an input that --const binds must have that input's name");
    }
    arrays.emplace_back(has_port(ports, name) ? name : ports[arrays.size()].name,
                        Array{tensor.dtype(), tensor.shape(), {tensor.bytes().begin(), tensor.bytes().end()}});
  }
}

DataSet read_folder(const fs::path& folder, const Arguments& arguments, const artifact::Signature& signature) try {
  const auto constants = parse_assignments("--const", arguments.constants);
  DataSet set = arrange(read_numbered(folder, "input", signature.inputs, constants), signature, arguments);
  set.name = folder.filename();
  const NamedArrays outputs = read_numbered(folder, "output", signature.outputs);
  if (!outputs.empty()) set.expected = arrange_outputs(outputs, signature);
  return set;
} catch (const Error& error) {
  throw error.within(quote(folder.string()));
}

std::set<fs::path> data_set_folders(const std::string& folder) {
  std::set<fs::path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().filename().string().starts_with(kFolderPrefix)) found.insert(entry.path());
  }
  if (error) fail("cannot list ", quote(folder), ": ", error.message());
  if (found.empty()) fail(quote(folder), " is not an ONNX test folder: it has no ", kFolderPrefix, "*");
  return found;
}

}  // namespace

std::vector<DataSet> read_data_sets(const Arguments& arguments, const artifact::Signature& signature) {
  std::error_code missing;
  if (!arguments.expected || !fs::is_directory(*arguments.expected, missing)) {
    DataSet set = arrange(read_inputs(arguments), signature, arguments);
    if (arguments.expected) {
      set.expected = arrange_outputs(read_expected(*arguments.expected, without_state(signature).outputs), signature);
    }
    return {std::move(set)};
  }
  if (!arguments.inputs.empty() || arguments.input_archive)
    fail("a test folder has its own inputs, and takes no others");
  std::vector<DataSet> sets;
  for (const fs::path& folder : data_set_folders(*arguments.expected)) {
    sets.push_back(read_folder(folder, arguments, signature));
  }
  return sets;
}

}  // namespace kiln::cli
