#include "ops/dots.h"

#include <algorithm>

#include "ops/registry.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// In the order of `Dot`.
constexpr std::string_view kNames[] = {"none", "words", "small_words", "common_bits"};

}  // namespace

Dot dot_of(const Node& node) {
  if (!node.is(Primitive::kContract) || !node.attributes.has("dot")) return Dot::kNone;
  const std::string& name = node.attributes.text("dot");
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) fail("there is no dot product ", quote(name));
  return static_cast<Dot>(found - kNames);
}

Value contract(Value left, Value right, const Einsum& spec, Dot dot) {
  const Value plain = contract(left, right, spec, DType::kInt32);
  if (dot == Dot::kNone) return plain;
  Attributes attributes = plain->attributes;
  attributes.set("dot", std::string(kNames[static_cast<int>(dot)]));
  return emit(*plain->op, plain->operands, attributes);
}

std::int64_t word_length(const Node& node) {
  const Dot dot = dot_of(node);
  return dot == Dot::kWords || dot == Dot::kSmallWords ? node.operands[0].dim(-1).value() : 1;
}

}  // namespace kiln::ops
