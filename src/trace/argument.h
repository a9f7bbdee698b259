// What a traced function passes to an operator, and gets back: Python's values, with no Python in them.
#pragma once

#include <any>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "import/draft.h"

namespace kiln::trace {

struct Argument;
using Arguments = std::vector<Argument>;

/// A tensor of the graph. A weak one was made of Python's numbers and of sizes, or is a float made of wide integers. It
/// is held in 64 bits, and takes the type of whatever it meets.
struct Traced {
  Value value;
  bool weak = false;

  /// The type that it has if it meets nothing.
  Type type() const { return {weak && is_float(value.dtype()) ? DType::kFloat32 : value.dtype(), value.shape()}; }
};

struct Group {
  enum class Kind { kTuple, kList, kDict, kSlice };

  Kind kind;
  Arguments items;                // a slice has its start, stop and step
  std::vector<std::string> keys;  // of a dict, in ascending order
  /// What the front made it from, so that it can make the like again.
  std::any source;
};

struct None {};
struct Ellipsis {};

/// A function of the user's. Calling it adds its work to the draft.
using Callback = std::function<Argument(Draft&, const Arguments&)>;

struct Argument {
  /// A `Tensor` is a NumPy array.
  using Content =
      std::variant<None, Ellipsis, bool, std::int64_t, double, std::string, Tensor, Traced, Group, Callback>;

  Argument() = default;
  Argument(Content given) : content(std::move(given)) {}
  Argument(Value x) : content(Traced{x}) {}

  /// Null if it is something else.
  template <typename T>
  const T* as() const {
    return std::get_if<T>(&content);
  }
  /// The items of a tuple or a list, and otherwise null.
  const Arguments* sequence() const;

  Content content;
};

/// Much as Python would write it, but a tensor is its type.
std::string to_string(const Argument& argument);

Argument tuple_of(const Values& tensors);

/// What is in nested tuples, lists and dicts, in order. None counts as an empty one.
Arguments leaves_of(const Argument& tree);
/// `tree`, with other leaves.
Argument with_leaves(const Argument& tree, const Arguments& leaves);
Argument with_leaves(const Argument& tree, const Values& leaves);
/// Whether they differ in nothing but their leaves. A tuple may stand for a list.
bool have_one_structure(const Argument& a, const Argument& b);

}  // namespace kiln::trace
