// Running totals, and the positions at which a mask is true.
#include "ir/estimates.h"
#include "lower/gpu/element.h"
#include "lower/gpu/kernels.h"

namespace kiln::lower::gpu {
namespace {

/// A scan that is this short, or one of this many, is one thread's.
constexpr double kShortScan = 64;
constexpr double kManyScans = 4096;

struct Scan {
  Dim length;
  Function combiner;
  DType dtype;
  std::function<Register(const Dim& position)> element;
  /// Given the total up to and including a position.
  std::function<void(const Dim& position, Register total)> visit;
};

void scan_range(Frame& frame, const Scan& scan, const Dim& first, const Dim& count, loop::Cell total, bool visits) {
  loop::Builder& builder = frame.builder;
  builder.repeat(count, [&](const Dim& i) {
    const Dim position = frame.within(first + i, scan.length);
    builder.write(total, builder.apply(scan.combiner, {builder.read(total), scan.element(position)}));
    if (visits) scan.visit(position, builder.read(total));
  });
}

/// Each thread totals a range, and then goes over it again from the total of those before. The last ends with that of
/// all.
loop::Cell scan_by_group(Frame& frame, const Scan& scan) {
  loop::Builder& builder = frame.builder;
  const Register shared = builder.shared(kGroupSize * size_of(scan.dtype));
  const Dim each = ceil_div(scan.length, kGroupSize);
  const Dim count = min(each, scan.length - frame.thread * each);
  const loop::Cell own = builder.cell(identity(frame, scan.combiner, scan.dtype));
  scan_range(frame, scan, frame.thread * each, count, own, false);
  builder.store(builder.read(own), {shared, frame.thread});
  builder.barrier();
  const loop::Cell total = builder.cell(identity(frame, scan.combiner, scan.dtype));
  builder.repeat(frame.thread, [&](const Dim& other) {
    builder.write(total,
                  builder.apply(scan.combiner, {builder.read(total), builder.load(total.type, {shared, other})}));
  });
  scan_range(frame, scan, frame.thread * each, count, total, true);
  return total;
}

/// One of those of a stage, whose rows are the scanned axis.
Scan scan_of(Frame& frame, const Formula& formula, const Dim& number) {
  const Space& space = formula.space;
  const DType dtype = formula.terms[formula.result].dtype;
  const auto at = [&, number](const Dim& row) {
    return Evaluation(frame, formula, {floor_div(number, space.columns), row, mod(number, space.columns)});
  };
  const auto cast = [&](Register x, DType to) { return frame.builder.apply(Function::kCast, {x}, to); };
  return {space.rows, formula.combiner.value(), compute_type(dtype),
          [=, &formula](const Dim& row) { return cast(at(row).value(formula.result), compute_type(dtype)); },
          [=](const Dim& row, Register total) { at(row).store(cast(total, dtype)); }};
}

}  // namespace

void launch_scan(const Site& site, const Stage& stage) {
  const Shape shape = domain_of(stage);
  const auto axis = shape.begin() + stage.scan->attributes.integer("axis");
  const Formula formula =
      make_formula(site.plan, stage, {product({shape.begin(), axis}), *axis, product({axis + 1, shape.end()})});
  const Dim scans = formula.space.groups * formula.space.columns;
  if (typical(*axis) <= kShortScan || modest(scans) >= kManyScans) {
    return launch_for_each(site, scans, {"scan", formula.origins}, [&](Frame& frame, const Dim& number) {
      const Scan scan = scan_of(frame, formula, number);
      scan_range(frame, scan, 0, scan.length, frame.builder.cell(identity(frame, scan.combiner, scan.dtype)), true);
    });
  }
  Frame frame(site, scans);
  scan_by_group(frame, scan_of(frame, formula, frame.group));
  frame.launch({"group scan", formula.origins});
}

Register launch_compact(const Site& site, const Node& compact, Register mask, Register positions) {
  const Dim& length = compact.operands[0].dim(0);
  const Register count = site.allocate(size_of(DType::kInt64));
  Frame frame(site, 1);
  loop::Builder& builder = frame.builder;
  const auto is_set = [&](const Dim& i) { return builder.load({DType::kBool}, {frame.address(mask), i}); };
  const auto element = [&](const Dim& i) { return builder.apply(Function::kCast, {is_set(i)}, DType::kInt64); };
  const auto keep = [&](const Dim& i, Register so_far) {
    builder.store(builder.value(i), {frame.address(positions), builder.variable(so_far, length + 1) - 1}, is_set(i));
  };
  const loop::Cell total = scan_by_group(frame, {length, Function::kAdd, DType::kInt64, element, keep});
  builder.store(builder.read(total), {frame.address(count), 0}, frame.less(kGroupSize - 2, frame.thread));
  frame.launch({"compact", compact.origins});
  const Register found = read_scalar(site.entry, DType::kInt64, count);
  site.release(count);
  return found;
}

}  // namespace kiln::lower::gpu
