#include "lower/cpu/frame.h"
#include "abi/abi.h"

namespace kiln::lower {

Frame::Frame(const Plan& plan, WeightTable& weights)
    : builder(loop::Routine::Kind::kKernel,
              [this](const Dim& symbol) {
                if (!symbols_.contains(symbol)) symbols_[symbol] = add_argument(symbol);
                return symbols_[symbol];
              }),
      plan_(plan),
      weights_(weights) {}

loop::Register Frame::add_argument(Argument argument) {
  arguments_.push_back(std::move(argument));
  return builder.argument(sizeof(abi::Work) / sizeof(std::int64_t) + arguments_.size() - 1);
}

loop::Address Frame::origin_of(const Access& access) {
  const Buffer& buffer = plan_.buffers[access.buffer];
  if (buffer.kind == Buffer::Kind::kWeight) {
    const Weight& weight = weights_.find(buffer.value, access.packing);
    // An empty weight shares its offset with the next, but is never read.
    if (weight.bytes == 0) return {builder.integer(0), 0};
    if (!weight_addresses_.contains(weight.offset)) weight_addresses_[weight.offset] = add_argument(weight);
    return {weight_addresses_[weight.offset], 0};
  }
  if (is_local(access.buffer)) return local_.at(access.buffer);
  if (!addresses_.contains(access.buffer))
    addresses_[access.buffer] = add_argument(Argument(std::in_place_type<BufferId>, access.buffer));
  return {addresses_[access.buffer], 0};
}

Dim Frame::simplified(const Dim& dim) {
  if (dim.is_constant()) return dim;
  return builder.variable(builder.value(dim), std::min(range_of(dim).upper, kLargestSymbol) + 1);
}

}  // namespace kiln::lower
