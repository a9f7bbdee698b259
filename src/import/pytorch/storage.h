// PyTorch's tensors share memory, and operators write to it; Kiln's values never change. So a storage is the value that
// it holds at present, and a view is the chain of nodes that leads from there. After a write the chain is built anew.
#pragma once

#include <memory>
#include <optional>

#include "import/item.h"
#include "ops/complex.h"

namespace kiln::pytorch {

struct Storage {
  /// The tensor that the memory was made for, as it is now.
  Value content;
  /// Its axes from the slowest to the fastest, if it is known to fill the memory.
  std::optional<Ints> order;
  /// Whether a tensor that is not known as a view of it may share the memory. It then cannot be written.
  bool has_strangers = false;
};

/// What a name in a program stands for: a tensor, which may be complex, or a number.
class Variable {
 public:
  /// With memory of its own.
  explicit Variable(const Item& item, std::optional<Ints> order = {});

  /// `x` must come from what `read` last gave, or from `memory`, through the first operand of each node.
  Variable view(Value x) const;

  Item read();
  /// Also changes what every other view of the storage reads.
  void write(Value x);
  Storage& storage() const { return *storage_; }

  /// All of the storage, as a vector.
  Value memory() const;
  /// Where in `memory` the element at `index` is.
  Dim address(Index index);

 private:
  const Ints& order() const;

  std::shared_ptr<Storage> storage_;
  Item item_;
  /// The content of the storage that `item_` is a view of.
  Value source_;
};

/// The elements of the vector `memory` at `offset` plus any sum of multiples of `strides`.
Value strided(Value memory, const Shape& shape, const Shape& strides, const Dim& offset);

/// `x`, with `updates` in place of `view`, which comes from it through the first operand of each node.
Value with_view_replaced(Value x, Value view, Value updates);

/// A complex tensor is a list of its real and its imaginary part.
Item complex_item(const ops::Complex& z);
/// Refuses a complex one.
Value real_tensor(const Item& item);
inline bool is_complex(const Item& item) { return std::holds_alternative<List>(item.content); }

}  // namespace kiln::pytorch
