#include "import/inputs.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "import/ports.h"
#include "ops/control.h"
#include "ops/sources.h"
#include "support/error.h"

namespace kiln {
namespace {

using Extents = std::vector<ReadOptions::Extent>;

std::string describe(const Extents& shape) {
  std::vector<std::string> parts;
  for (const auto& extent : shape) {
    const auto* name = std::get_if<std::string>(&extent);
    parts.push_back(!name ? cat(std::get<std::int64_t>(extent)) : name->empty() ? "?" : cat(Dim::symbol(*name)));
  }
  return to_string(parts);
}

template <typename Map>
void expect_keys_among(const Map& given, const std::set<std::string>& names, std::string_view what) {
  for (const auto& [key, value] : given) {
    if (names.contains(key)) continue;
    std::vector<std::string> quoted;
    std::ranges::transform(names, std::back_inserter(quoted), quote);
    fail("there is no ", what, " named ", quote(key), "; the model has ", names.empty() ? "none" : join(quoted));
  }
}

/// Gives each extent that has no name one of its own. The result is all the names.
std::set<std::string> name_extents(std::vector<DeclaredInput>& inputs) {
  std::set<std::string> names;
  for (const DeclaredInput& input : inputs) {
    for (const auto& extent : input.shape.value_or(Extents())) {
      if (const auto* name = std::get_if<std::string>(&extent); name && !name->empty()) names.insert(*name);
    }
  }
  for (DeclaredInput& input : inputs) {
    for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      auto* name = std::get_if<std::string>(&(*input.shape)[axis]);
      if (!name || !name->empty()) continue;
      *name = cat(input.name, "_", axis);
      while (!names.insert(*name).second) *name += "_";
    }
  }
  return names;
}

bool is_symbol(const ReadOptions::Extent& extent) { return std::holds_alternative<std::string>(extent); }

/// Adds to `options.dimensions` each declared name that `options.shapes` replaces by a size.
ReadOptions with_shared_sizes(ReadOptions options, const std::vector<DeclaredInput>& inputs) {
  for (const DeclaredInput& input : inputs) {
    const auto& [name, declared] = std::tie(input.name, input.shape);
    if (!declared || !options.shapes.contains(name)) continue;
    const Extents& given = options.shapes.at(name);
    for (std::size_t axis = 0; given.size() == declared->size() && axis < given.size(); ++axis) {
      const auto* symbol = std::get_if<std::string>(&(*declared)[axis]);
      const auto* size = std::get_if<std::int64_t>(&given[axis]);
      if (symbol && size) options.dimensions.emplace(*symbol, *size);
    }
  }
  return options;
}

/// The symbols that `options.shapes` puts where the file declares something else.
std::set<std::string> introduced_symbols(const std::vector<DeclaredInput>& inputs, const ReadOptions& options) {
  std::set<std::string> symbols;
  for (const DeclaredInput& input : inputs) {
    const auto& [name, declared] = std::tie(input.name, input.shape);
    if (!options.shapes.contains(name)) continue;
    const Extents& given = options.shapes.at(name);
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
      const bool kept = declared && axis < declared->size() && (*declared)[axis] == given[axis];
      if (is_symbol(given[axis]) && !kept) symbols.insert(std::get<std::string>(given[axis]));
    }
  }
  return symbols;
}

/// The one value of `symbol` that makes `zero` 0, if `zero` is linear in it and depends on nothing else.
std::optional<Dim> only_root(const Dim& zero, const Dim& symbol) {
  const std::optional<Dim> step = exact_div(zero - zero.constant_term(), symbol);
  if (!step || !step->is_constant() || *step == 0) return std::nullopt;
  return exact_div(-Dim(zero.constant_term()), *step);
}

Shape shape_of(const DeclaredInput& input, const ReadOptions& options) {
  if (!input.shape) fail("the model declares no shape for it: give one with --shape or shapes=");
  Shape shape;
  for (const auto& extent : *input.shape) {
    const auto* name = std::get_if<std::string>(&extent);
    if (name && !options.dimensions.contains(*name)) {
      shape.push_back(Dim::symbol(*name));
    } else {
      shape.emplace_back(name ? options.dimensions.at(*name) : std::get<std::int64_t>(extent));
    }
  }
  if (!std::ranges::all_of(shape, [](const Dim& dim) { return provably_at_most(0, dim); })) {
    fail("the shape ", shape, " has a negative extent");
  }
  return shape;
}

Tensor converted(const Tensor& given, DType dtype) {
  if (given.dtype() == dtype) return given;
  std::vector<std::byte> bytes(given.size() * size_of(dtype));
  for (std::int64_t i = 0; i < given.size(); ++i) {
    std::byte* element = &bytes[i * size_of(dtype)];
    const double value = given.float_at(i);
    if (is_float(given.dtype())) {
      write_float(dtype, element, value);
    } else {
      write_integer(dtype, element, given.integer_at(i));
    }
    const double result = read_float(dtype, element);
    const bool rounds = is_float(given.dtype()) && is_float(dtype);
    if (rounds ? std::isinf(result) != std::isinf(value) : result != value) {
      fail("it is ", dtype, ", which cannot hold the constant ", given);
    }
  }
  return {dtype, given.shape(), std::move(bytes)};
}

Tensor constant_for(const DeclaredInput& input, const ReadOptions& options) {
  Tensor tensor = converted(options.constants.at(input.name), input.dtype);
  if (!input.shape) return tensor;
  const Shape shape = shape_of(input, options);
  // The command line cannot tell a list of one from a scalar.
  if (tensor.size() == 1) tensor = tensor.reshaped(Ints(shape.size(), 1));
  const auto fits = [](const Dim& declared, std::int64_t size) { return !declared.is_constant() || declared == size; };
  if (!std::ranges::equal(shape, tensor.shape(), fits)) {
    fail("it has the shape ", shape, ", but the constant has ", options.constants.at(input.name).shape());
  }
  return tensor;
}

Item add_input(Graph& graph, const DeclaredInput& input, const ReadOptions& options) {
  if (options.constants.contains(input.name)) {
    if (input.is_sequence) unsupported("a sequence cannot be made a constant");
    return ops::constant(graph, constant_for(input, options));
  }
  Item item;
  if (input.is_sequence) {
    const auto shape = input.shape ? std::optional(shape_of(input, options)) : std::nullopt;
    item = add_sequence_input(graph, input.name, input.dtype, shape);
  } else {
    item = graph.add_input(input.name, {input.dtype, shape_of(input, options)});
  }
  if (input.is_optional) item.present = add_presence_input(graph, input.name);
  return item;
}

}  // namespace

std::map<std::string, Item> add_inputs(Graph& graph, const std::vector<DeclaredInput>& inputs,
                                       const ReadOptions& options) {
  std::vector<DeclaredInput> amended = inputs;
  std::set<std::string> names;
  for (DeclaredInput& input : amended) {
    if (!names.insert(input.name).second) fail("there are two inputs named ", quote(input.name));
    if (options.shapes.contains(input.name)) input.shape = options.shapes.at(input.name);
  }
  expect_keys_among(options.shapes, names, "input");
  expect_keys_among(options.constants, names, "input");
  expect_keys_among(options.dimensions, name_extents(amended), "input dimension");

  const ReadOptions sized = options.share_sizes ? with_shared_sizes(options, inputs) : options;
  std::map<std::string, Item> values;
  for (const DeclaredInput& input : amended) {
    try {
      graph.set_origins({input.name});
      values[input.name] = add_input(graph, input, sized);
    } catch (const Error& error) {
      throw error.within(cat("input ", quote(input.name)));
    }
  }
  return values;
}

void expect_symbols_free(const Graph& graph, const std::vector<DeclaredInput>& inputs, const ReadOptions& options) {
  const std::set<std::string> introduced = introduced_symbols(inputs, options);
  for (const Node* node : graph.nodes()) {
    if (!node->is(Primitive::kCheck)) continue;
    for (const std::string& name : introduced) {
      const std::optional<Dim> size = only_root(node->attributes.dim("zero"), Dim::symbol(name));
      if (!size) continue;
      fail(ops::error_prefix(node->origins), "the model works only if the symbol ", quote(name), " is ", *size,
           "\n  otherwise: ", ops::Message::of(*node).format([](const Dim& value) { return to_string(value); }),
           "\n  give that size, or export the model with the dimension left open");
    }
  }
}

std::string replaced_shapes(const std::vector<DeclaredInput>& inputs, const ReadOptions& options) {
  std::string lines;
  for (const DeclaredInput& input : inputs) {
    const auto& [name, shape] = std::tie(input.name, input.shape);
    if (!shape || !options.shapes.contains(name) || options.shapes.at(name) == *shape) continue;
    lines += cat("\n  input ", quote(name), " was set to ", describe(options.shapes.at(name)),
                 " by --shape or shapes=; the model declares ", describe(*shape));
    const Extents& given = options.shapes.at(name);
    if (given.size() != shape->size() && std::ranges::any_of(given, is_symbol)) lines += kCommaHint;
  }
  return lines;
}

}  // namespace kiln
