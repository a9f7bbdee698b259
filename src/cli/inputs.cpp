#include "cli/inputs.h"

#include <algorithm>
#include <cstdio>
#include <random>

#include "artifact/signature.h"
#include "cli/options.h"
#include "runtime/inputs.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

constexpr int kSeed = 0;

using Sizes = std::map<std::string, std::int64_t>;

/// What --dim says of the model's symbols, and what --shape implies, so that one shape can size several inputs.
Sizes symbol_sizes(const artifact::Signature& signature, const ReadOptions& options) {
  Sizes sizes = options.dimensions;
  for (const artifact::Port& port : signature.inputs) {
    if (!options.shapes.contains(port.name)) continue;
    const std::vector<artifact::Extent>& given = options.shapes.at(port.name);
    for (std::size_t axis = 0; axis < given.size() && axis < port.shape.size(); ++axis) {
      const auto* symbol = std::get_if<std::string>(&port.shape[axis]);
      const auto* size = std::get_if<std::int64_t>(&given[axis]);
      if (symbol != nullptr && size != nullptr) sizes.emplace(*symbol, *size);
    }
  }
  return sizes;
}

/// A symbol that has no size is `otherwise`.
Ints resolve(const std::vector<artifact::Extent>& extents, const Sizes& sizes, std::int64_t otherwise) {
  Ints shape;
  for (const artifact::Extent& extent : extents) {
    if (const auto* symbol = std::get_if<std::string>(&extent)) {
      shape.push_back(sizes.contains(*symbol) ? sizes.at(*symbol) : otherwise);
    } else {
      shape.push_back(std::get<std::int64_t>(extent));
    }
  }
  return shape;
}

void add_sizes(const std::vector<artifact::Extent>& extents, const Ints& shape, Sizes& sizes) {
  for (std::size_t axis = 0; axis < extents.size() && axis < shape.size(); ++axis) {
    if (const auto* symbol = std::get_if<std::string>(&extents[axis])) sizes.emplace(*symbol, shape[axis]);
  }
}

/// Floats are uniform from -1 to 1. Integers are 0 or 1, which are valid as masks and as indices into nearly anything.
Array random_array(DType dtype, const Ints& shape, std::mt19937& random) {
  Array array{dtype, shape, std::vector<std::byte>(byte_count(dtype, shape))};
  for (std::size_t at = 0; at < array.bytes.size(); at += size_of(dtype)) {
    write_float(dtype, &array.bytes[at], is_float(dtype) ? random() * 0x1p-31 - 1 : random() % 2);
  }
  return array;
}

NamedArrays random_inputs(const artifact::Signature& signature, const ReadOptions& options) {
  // A symbol with no size is 1, unless only state has it: that starts empty.
  Sizes sizes = symbol_sizes(signature, options);
  for (const artifact::Port& port : without_state(signature).inputs)
    add_sizes(port.shape, resolve(port.shape, sizes, 1), sizes);
  std::mt19937 random(kSeed);
  NamedArrays arrays;
  std::vector<std::string> described;
  for (const auto& [name, dtype, declared, alias, role, outline] : signature.inputs) {
    if (role == artifact::Port::Role::kShapes) {
      fail("cannot make up a sequence: give the elements of all its tensors as one vector, and their shapes as the ",
           "rows of ", quote(name));
    }
    const Ints shape = resolve(options.shapes.contains(name) ? options.shapes.at(name) : declared, sizes,
                               is_state_input(signature, arrays.size()) ? 0 : 1);
    arrays.emplace_back(name, random_array(dtype, shape, random));
    described.push_back(cat(quote(name), " ", dtype, shape));
  }
  std::fprintf(stderr, "note: no inputs were given, so they are random (seed %d): %s\n", kSeed,
               join(described).c_str());
  return arrays;
}

NamedArrays with_first_state(NamedArrays arrays, const artifact::Signature& signature) {
  Sizes sizes;
  for (const auto& [name, array] : arrays)
    add_sizes(signature.inputs[runtime::input_index(signature, name)].shape, array.shape, sizes);
  for (const artifact::State& state : signature.states) {
    const artifact::Port& port = signature.inputs[state.input];
    if (std::ranges::count(arrays, port.name, &NamedArrays::value_type::first) > 0) continue;
    const Ints shape = resolve(port.shape, sizes, 0);
    arrays.emplace_back(port.name, Array{port.dtype, shape, std::vector<std::byte>(byte_count(port.dtype, shape))});
  }
  return arrays;
}

}  // namespace

NamedArrays read_inputs(const Arguments& arguments) {
  NamedArrays arrays = arguments.input_archive ? read_npz(*arguments.input_archive) : NamedArrays();
  for (const auto& [name, path] : parse_assignments("--input", arguments.inputs)) {
    arrays.emplace_back(name, read_npy(path));
  }
  return arrays;
}

Inputs arrange_inputs(NamedArrays given, const artifact::Signature& signature, const Arguments& arguments) {
  const bool random = arguments.uses_random_inputs() && !signature.inputs.empty();
  Inputs inputs{.arrays = random ? random_inputs(signature, read_options_of(arguments))
                                 : with_first_state(std::move(given), signature),
                .views = std::vector(signature.inputs.size(), runtime::kMissingInput),
                .random = random};
  for (auto& [name, array] : inputs.arrays) {
    const std::size_t index = runtime::input_index(signature, name);
    if (array.is_untyped) {
      array.dtype = signature.inputs[index].dtype;
      if (!is_storage_only(array.dtype))
        fail("input ", quote(name), " must be ", array.dtype, ", not one-byte records");
    }
    abi::Tensor& view = inputs.views[index];
    if (view.rank != runtime::kMissing) fail("input ", quote(name), " is given twice");
    view = array.view();
  }
  return inputs;
}

}  // namespace kiln::cli
