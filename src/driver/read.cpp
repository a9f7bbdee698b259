#include <algorithm>

#include "artifact/reader.h"
#include "driver/driver.h"
#include "import/formats.h"
#include "import/json.h"
#include "ops/ports.h"
#include "ops/registry.h"
#include "passes/integer_arithmetic.h"
#include "support/mapped_file.h"
#include "support/unbound.h"

namespace kiln {
namespace {

/// The IR's text is for tests and dumps. It has no magic number, so it alone is told from its name.
constexpr std::string_view kTextSuffix = ".kir";

Graph read_text(std::span<const std::byte> bytes, const ReadOptions& options) {
  if (!options.shapes.empty() || !options.dimensions.empty() || !options.constants.empty() || options.inputs ||
      options.outputs || options.weights || options.signature) {
    unsupported("the IR's text is read as it stands: its shapes, inputs, outputs and weights cannot be changed");
  }
  return ops::parse(text_of(bytes));
}

Graph read_binary(const ModelFile& file, const ReadOptions& options) {
  if (artifact::is_artifact(file.bytes)) fail("it is already compiled; `kiln run` and `kiln.load` take an artifact");
  return passes::use_integer_arithmetic(import_model(file, options));
}

artifact::Extent extent_of(const Dim& dim) {
  if (dim.is_constant()) return dim.value();
  const Atom* atom = dim.atom();
  return atom && atom->kind == Atom::Kind::kSymbol ? atom->name : to_string(dim);
}

artifact::Port port_of(const std::string& name, Value value, const std::optional<ops::Companion>& companion,
                       std::optional<int> alias = {}) {
  using enum artifact::Port::Role;
  artifact::Port port{.name = name, .dtype = value.dtype(), .alias = alias};
  for (const Dim& dim : value.shape()) port.shape.push_back(extent_of(dim));
  if (companion) port.role = companion->role == ops::Companion::Role::kShapes ? kShapes : kPresence;
  if (companion && companion->outline) {
    port.outline.emplace();
    for (const std::optional<Dim>& dim : *companion->outline) port.outline->push_back(dim ? extent_of(*dim) : "?");
  }
  return port;
}

}  // namespace

Graph read_model(const std::string& file_or_folder, const ReadOptions& options) {
  const std::string path = locate_model(file_or_folder);
  if (path != file_or_folder && options.before_opening) options.before_opening(path);
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    return path.ends_with(kTextSuffix) ? read_text(file->bytes(), options)
                                       : read_binary({file->bytes(), file, path}, options);
  } catch (const Error& error) {
    rethrow_within(error, cat("cannot read ", quote(path)));
  }
}

Graph read_model(std::span<const std::byte> bytes, const ReadOptions& options) try {
  const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  return read_binary({*copy, copy}, options);
} catch (const Error& error) {
  rethrow_within(error, "cannot read the model");
}

artifact::Signature signature_of(const Graph& graph) {
  artifact::Signature signature;
  for (const auto& [name, value] : graph.inputs()) {
    signature.inputs.push_back(port_of(name, value, ops::input_companion(value)));
  }
  for (const auto& [name, value, alias] : graph.outputs()) {
    if (const std::optional<ops::State> state = ops::output_state(value)) {
      signature.states.push_back({state->input, std::ssize(signature.outputs)});
      std::vector<artifact::Extent>& shape = signature.inputs[state->input].shape;
      if (state->shape.size() != shape.size()) fail("the state ", quote(name), " does not have its input's rank");
      std::ranges::transform(state->shape, shape.begin(), extent_of);
    }
    signature.outputs.push_back(port_of(name, value, ops::output_companion(value), alias));
  }
  return signature;
}

}  // namespace kiln
