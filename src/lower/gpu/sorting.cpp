// Runs double in each pass. Every element finds by bisection where it goes among those of the neighbouring run.
#include "lower/gpu/sorting.h"

#include "lower/gpu/kernels.h"

namespace kiln::lower::gpu {
namespace {

using enum Function;

constexpr std::int64_t kEntryBytes = 16;

/// How many of `count` entries from `first` on come before `key`. Equal ones do if `wins_ties`.
Dim count_before(const Entries& entries, const Dim& first, const Dim& count, Register key, Register wins_ties) {
  loop::Builder& builder = entries.frame.builder;
  const loop::Cell low = builder.cell(builder.integer(0));
  const loop::Cell high = builder.cell(builder.value(count));
  const auto is_open = [&] { return builder.apply(kLess, {builder.read(low), builder.read(high)}); };
  const loop::Cell again = builder.cell(is_open());
  builder.repeat_while(again, [&] {
    const Register middle =
        builder.apply(kShiftRight, {builder.apply(kAdd, {builder.read(low), builder.read(high)}), builder.integer(1)});
    const Register theirs = entries.key(first + builder.variable(middle, kLargestSymbol));
    const Register is_before = builder.apply(
        kSelect, {wins_ties, builder.apply(kLessEqual, {theirs, key}), builder.apply(kLess, {theirs, key})});
    builder.branch(
        is_before, [&] { builder.write(low, builder.apply(kAdd, {middle, builder.integer(1)})); },
        [&] { builder.write(high, middle); });
    builder.write(again, is_open());
  });
  return builder.variable(builder.read(low), kLargestSymbol);
}

void merge(const Entries& from, const Entries& to, const Dim& element, const Dim& length, const Dim& width) {
  Frame& frame = from.frame;
  const Dim position = frame.within(mod(element, length), kLargestSymbol);
  const Dim pair = frame.within(floor_div(position, 2 * width) * 2 * width, kLargestSymbol);
  const Dim is_second = frame.within(floor_div(position - pair, width), 2);
  const Dim other = pair + (1 - is_second) * width;
  const Register key = from.key(element);
  const Dim before =
      count_before(from, element - position + other, min(width, length - other), key, frame.less(0, is_second));
  to.store(element - is_second * width + before, key, from.origin(element));
}

/// In the order of the routine: NaNs are one value, the last, and so are 0 and -0. It needs no arithmetic on floats.
Register sort_key(loop::Builder& builder, Register x) {
  const auto word = [&](std::uint64_t bits) {
    return builder.integer(static_cast<std::int64_t>(bits), DType::kUint64);
  };
  const DType dtype = x.type.dtype;
  if (!is_float(dtype))
    return builder.apply(kXor,
                         {builder.apply(kCast, {x}, DType::kUint64), word(is_signed_integer(dtype) ? 1ULL << 63 : 0)});
  const DType same_size = size_of(dtype) == 2 ? DType::kUint16 : size_of(dtype) == 4 ? DType::kUint32 : DType::kUint64;
  const Register bits = builder.apply(kCast, {builder.apply(kBitcast, {x}, same_size)}, DType::kUint64);
  const Register sign = word(1ULL << (8 * size_of(dtype) - 1));
  const Register is_positive = builder.apply(kLess, {bits, sign});
  const Register ordered = builder.apply(kSelect, {is_positive, builder.apply(kAdd, {sign, bits}),
                                                   builder.apply(kSub, {sign, builder.apply(kXor, {bits, sign})})});
  return builder.apply(kSelect, {builder.apply(kEqual, {x, x}), ordered, word(~0ULL)});
}

}  // namespace

Register Entries::key(const Dim& element) const {
  return frame.builder.load({DType::kUint64}, {frame.address(memory), 2 * element});
}
Register Entries::origin(const Dim& element) const {
  return frame.builder.load({}, {frame.address(memory), 2 * element + 1});
}

void Entries::store(const Dim& element, Register key, Register origin) const {
  frame.builder.store(key, {frame.address(memory), 2 * element});
  frame.builder.store(origin, {frame.address(memory), 2 * element + 1});
}

Register launch_sort(const Site& site, const Dim& rows, const Dim& length, const Origins& origins,
                     const KeyOf& key_of) {
  loop::Builder& entry = site.entry.builder;
  const Register keys = site.allocate(rows * length * kEntryBytes);
  launch_for_each(site, rows * length, {"sort keys", origins}, [&](Frame& frame, const Dim& element) {
    Entries{frame, keys}.store(element, key_of(frame, element), frame.builder.value(mod(element, length)));
  });

  const loop::Cell sorted = entry.cell(keys);
  const loop::Cell spare = entry.cell(site.allocate(rows * length * kEntryBytes));
  const loop::Cell width = entry.cell(entry.integer(1));
  const auto has_runs = [&] { return entry.apply(kLess, {entry.read(width), entry.value(length)}); };
  const loop::Cell again = entry.cell(has_runs());
  entry.repeat_while(again, [&] {
    const Register from = entry.read(sorted);
    const Register to = entry.read(spare);
    const Register run = entry.read(width);
    launch_for_each(site, rows * length, {"merge", origins}, [&](Frame& frame, const Dim& element) {
      merge({frame, from}, {frame, to}, element, length, frame.size(run));
    });
    entry.write(sorted, to);
    entry.write(spare, from);
    entry.write(width, entry.apply(kAdd, {run, run}));
    entry.write(again, has_runs());
  });
  site.release(entry.read(spare));
  return entry.read(sorted);
}

Register launch_top_k(const Site& site, const Node& node, const Addresses& operands) {
  const Value x = node.operands[0];
  const Dim& k = node.types[0].shape[1];
  const Register sorted = launch_sort(site, x.dim(0), x.dim(1), node.origins, [&](Frame& frame, const Dim& element) {
    loop::Builder& builder = frame.builder;
    const Register key = sort_key(builder, builder.load({x.dtype()}, {frame.address(operands[0]), element}));
    const Register is_descending = builder.load({DType::kBool}, {frame.address(operands[2]), 0});
    return builder.apply(kSelect, {is_descending, builder.apply(kNot, {key}), key});
  });
  const Register result = site.allocate(x.dim(0) * k * size_of(DType::kInt64));
  launch_for_each(site, x.dim(0) * k, {"top", node.origins}, [&](Frame& frame, const Dim& element) {
    const Register origin = Entries{frame, sorted}.origin(floor_div(element, k) * x.dim(1) + mod(element, k));
    frame.builder.store(origin, {frame.address(result), element});
  });
  site.release(sorted);
  return result;
}

}  // namespace kiln::lower::gpu
