// One node of a graph, as its converter sees it.
#pragma once

#include <optional>
#include <string_view>

#include "import/call.h"

namespace kiln::tensorflow {

/// Its inputs are tensors: strings, lists and resources never get here. A SavedModel leaves out every attribute that
/// has its default value, so a converter gives that as the fallback.
///
/// Attributes that begin with "_" are left out. Those that restate the types or the number of the inputs (`T`, `Tidx`,
/// `N`...) may be read, but need not be.
class Call : public BasicCall {
 public:
  Call(Draft& draft, Items inputs, Datum::Fields attributes, Shape iterations = {});

  /// Of the loops round this node, from the outermost.
  const Shape& iterations() const { return iterations_; }

  /// An attribute that holds a type. As a `Datum` it is the text that NumPy has for it.
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  /// An attribute that holds a shape, with -1 for an unknown extent. None if it is absent or even the rank is unknown.
  std::optional<Ints> shape_attribute(std::string_view name);

 private:
  Shape iterations_;
};

}  // namespace kiln::tensorflow
