// The primitives that put elements in their places: those of ops/joining.h and ops/indexing.h, and iota.
#pragma once

#include <optional>
#include <span>

#include "ir/scalar.h"
#include "reference/array.h"

namespace kiln::reference {

// Where a function takes a `shape`, it is that of the result.
Array iota(std::int64_t extent);
Array pad(const Array& x, const Array& fill, const Ints& before, const Ints& shape);
Array concat(const Arrays& parts, std::int64_t axis, const Ints& shape);
Array gather(const Array& table, std::span<const Array> indices, const Ints& shape);
Array scatter(const Array& table, const Array& updates, std::span<const Array> indices,
              std::optional<Function> combiner);
Array compact(const Array& mask);

}  // namespace kiln::reference
