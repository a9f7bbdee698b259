// Ops that steer a run: checks, sizes that come from data, control flow and calls out of generated code.
#pragma once

#include <initializer_list>
#include <string>
#include <variant>

#include "ir/graph.h"

namespace kiln::ops {

/// The text of an error, with dimensions whose values are filled in when it is raised.
struct Message {
  static constexpr std::string_view kHole = "{}";

  Message(std::initializer_list<std::variant<std::string, Dim, Shape>> parts);
  Message(std::string text, Shape values) : text(std::move(text)), values(std::move(values)) {}
  /// What a check says. `error_prefix` goes before it.
  static Message of(const Node& check);
  /// The text, with each hole replaced by `fill` of its value. Holes beyond the values stay.
  std::string format(const std::function<std::string(const Dim&)>& fill) const;

  std::string text;
  Shape values;
};

/// Where a run-time error comes from: `node "a", "b": `, or nothing if there are no origins.
std::string error_prefix(const Origins& origins);

/// Primitive `check {zero, message, values}`: fails the run as bad input unless the dimension `zero` is 0. It has no
/// results, and no pass removes or reorders it.
void check(Graph& graph, const Dim& zero, const Message& message);
/// A check, but none if `zero` is 0, and an error at once if it cannot be.
void require(Graph& graph, const Dim& zero, const Message& message);
/// `x`, typed with `shape`, which it is required to have.
Value require_shape(Value x, const Shape& shape, const Message& message);

/// Primitive `bind(x) {defines = [symbol]}`: makes an int64 scalar a dimension. A negative one is a run-time error.
void bind_as(Value x, const Dim& symbol);
/// Binds a fresh symbol.
Dim bind(Value x, const std::string& hint);

/// Primitive `if(condition, operands...) {then, else, defines}`. Both regions take `operands`. A result has the extent
/// that both branches give it; any other is a symbol that the node defines.
Values if_else(Value condition, const Values& operands, Region then_branch, Region else_branch);

/// Primitive `while(condition, carried..., invariant...) {body, defines}`. The body takes the carried and the invariant
/// values, and gives the next condition and the next carried ones. The results have the types of its carried inputs.
/// An extent there that changes is one of `varying`: in the body that is the present extent, and afterwards the last.
Values while_loop(Value condition, const Values& carried, const Values& invariant, Region body, const Shape& varying);

/// Primitive `external(operands...) {routine, defines}`: calls a routine of the runtime. Each of `defines` is an extent
/// in `results`. It is a run-time error if the routine gives other shapes than those.
Values external(const std::string& routine, const Values& operands, std::vector<Type> results, const Shape& defines);

/// The sorted distinct elements of a vector, the position of the first of each, the position among them of each
/// element, and how many there are of each.
Values unique(Value x);

}  // namespace kiln::ops
