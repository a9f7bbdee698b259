#include <algorithm>

#include "plugins/operators.h"
#include "routines/algorithms.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {

void plugin_operator(Operands operands, Results results, const Allocate& allocate) {
  const auto use = plugins::Use::from_words(
      std::span(elements_of<std::int64_t>(operands[0], DType::kInt64, 1), operands[0].shape[0]));
  const std::vector<kiln_type> types = use.infer(operands.subspan(1));
  const auto agree = [](const kiln_type& type, const abi::Tensor& result) {
    return type.dtype == result.dtype && type.rank == result.rank &&
           std::all_of(type.shape, type.shape + type.rank, [](auto size) { return size >= 0; });
  };
  if (!std::ranges::equal(types, results, agree))
    fail("the operator ", quote(use.name), " gives other types than it did while compiling");
  std::vector<void*> outputs;
  for (const kiln_type& type : types)
    outputs.push_back(make_room(results[outputs.size()], static_cast<DType>(type.dtype),
                                {type.shape, type.shape + type.rank}, allocate));
  use.run(operands.subspan(1), types, outputs.data());
}

}  // namespace kiln::routines
