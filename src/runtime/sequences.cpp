#include "runtime/sequences.h"

#include <algorithm>

#include "artifact/signature.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

using artifact::Port;
using Row = std::span<const std::int64_t>;

bool fits(std::int64_t size, const artifact::Extent& extent) {
  const auto* fixed = std::get_if<std::int64_t>(&extent);
  return fixed == nullptr || *fixed == size;
}

/// Without the -1s that make it as long as the others.
Row trimmed(Row row) {
  while (!row.empty() && row.back() == -1) row = row.first(row.size() - 1);
  return row;
}

void check_sequence(const Port& elements, std::int64_t count, const Port& port, const abi::Tensor& shapes) {
  const std::int64_t width = shapes.shape[1];
  std::int64_t total = 0;
  for (std::int64_t index = 0; index < shapes.shape[0] && total <= count; ++index) {
    const Row shape = trimmed(Row(static_cast<const std::int64_t*>(shapes.data) + index * width, width));
    bool valid = !port.outline || std::ranges::equal(shape, *port.outline, fits);
    std::int64_t size = 1;
    for (const std::int64_t extent : shape)
      valid = valid && extent >= 0 && !__builtin_mul_overflow(size, extent, &size);
    if (!valid || __builtin_add_overflow(total, size, &total)) {
      fail("tensor ", index, " of input ", quote(elements.name), " has shape [", join(shape),
           "], but the model expects a ", sequence_type_of(elements, port));
    }
  }
  if (total != count)
    fail("input ", quote(elements.name), " has ", count, " elements, which do not suit ", quote(port.name));
}

}  // namespace

void check_sequences(const artifact::Signature& signature, std::span<const abi::Tensor> inputs) {
  for (std::size_t index = 1; index < inputs.size(); ++index) {
    const Port& port = signature.inputs[index];
    if (port.role != Port::Role::kShapes) continue;
    if (port.dtype != DType::kInt64 || inputs[index].rank != 2 || inputs[index - 1].rank != 1) {
      fail("the model is damaged: ", quote(port.name), " cannot be the shapes of a sequence");
    }
    check_sequence(signature.inputs[index - 1], inputs[index - 1].shape[0], port, inputs[index]);
  }
}

}  // namespace kiln::runtime
