#include "import/pytorch/fixed_sizes.h"

#include <algorithm>

#include "support/error.h"

namespace kiln::pytorch {
namespace {

/// Arguments that name axes, or that are settings of a layer.
constexpr std::string_view kNeverSizes[] = {
    "dilation",         "dim",        "dim0",       "dim1",    "dims",        "dropout",       "dropout_p",
    "end_dim",          "eps",        "groups",     "max_val", "min_val",     "momentum",      "negative_slope",
    "normalized_shape", "num_groups", "num_layers", "p",       "padding_idx", "scale_factors", "start_dim"};
/// Those that a model may compute from the height or the width of an image, but not from its batch.
constexpr std::string_view kNeverBatches[] = {"kernel_size", "output_padding", "output_size",
                                              "pad",         "padding",        "stride"};

/// A subgraph counts as one, unseen.
bool has_number(const Datum& argument) {
  if (argument.is(Datum::Kind::kList)) return std::ranges::any_of(argument.list(), has_number);
  if (!argument.is(Datum::Kind::kFields)) return false;
  return std::ranges::any_of(argument.fields(), [](const auto& field) {
    const auto& [kind, content] = field;
    if (kind == "as_ints" || kind == "as_floats") return !content.list().empty();
    return kind == "as_int" || kind == "as_float" || kind == "as_graph" || has_number(content);
  });
}

bool may_come_from(const Datum::Fields::value_type& argument, std::size_t axis) {
  const auto& [role, given] = argument;
  if (std::ranges::count(kNeverSizes, role) > 0) return false;
  return (axis > 0 || std::ranges::count(kNeverBatches, role) == 0) && has_number(given);
}

}  // namespace

void expect_sizes_replaceable(const Body& body, const DeclaredInput& input, const ReadOptions& options) {
  const auto given = options.shapes.find(input.name);
  if (given == options.shapes.end()) return;
  for (std::size_t axis = 0; axis < std::min(given->second.size(), input.shape->size()); ++axis) {
    const auto* exported = std::get_if<std::int64_t>(&(*input.shape)[axis]);
    if (!exported || given->second[axis] == (*input.shape)[axis]) continue;
    for (const Statement& statement : body.statements) {
      for (const auto& argument : statement.arguments) {
        if (!may_come_from(argument, axis)) continue;
        fail("axis ", axis, " of input ", quote(input.name), " was exported as ", *exported,
             ", and cannot change: ", quote(argument.first), " of node ", quote(statement.name),
             " may have been computed from it", "\n  export the model with that size, or with dynamic_shapes=");
      }
    }
  }
}

}  // namespace kiln::pytorch
