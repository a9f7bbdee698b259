#include "lower/cpu/feeder.h"

#include <algorithm>
#include <bit>

#include "lower/access.h"
#include "lower/cpu/margins.h"
#include "ops/sources.h"

namespace kiln::lower {
namespace {

/// A thread that starts in the middle of an image computes some lines again, so it needs many more than those.
constexpr double kLeastLines = 16;
/// For the time that an image would take to be written to the last level of the cache, and read back.
constexpr double kRoundTripBytesPerCycle = 16;

/// A power of two, so that finding a line takes no division.
std::int64_t ring_lines(const Feeder& feeder) { return std::bit_ceil<std::uint64_t>(feeder.height); }
Dim line_size(Value image) { return image.dim(2) * image.dim(3); }
Dim ring_bytes(const Feeder& feeder) {
  return ring_lines(feeder) * line_size(feeder.image) * size_of(feeder.image.dtype());
}

Shape margins_before(Value image) { return image->is(Primitive::kPad) ? image->attributes.dims("before") : Shape(4); }

std::optional<Schedule> by_lines(const Plan& plan, const Stage& stage, const Target& target) {
  const Shape& shape = domain_of(stage);
  if (shape.size() < 4 || (!stage.anchor && !stage.is_elementwise())) return std::nullopt;
  return choose_schedule(
      {plan, stage, target, Space{shape[0] * shape[1], shape[2], product({shape.begin() + 3, shape.end()})}});
}

/// The position of `access` along the first two axes, where the group is a line `y` of an image `n`.
struct Line {
  Dim n, y;
  Dim image, line;

  Line(const Formula& formula, const Shape& domain, const Access& access)
      : n(Dim::variable(-1, domain[0])),
        y(Dim::variable(-2, domain[1])),
        image(substitute(access.index[0], formula.space.group(), n * domain[1] + y)),
        line(substitute(access.index[1], formula.space.group(), n * domain[1] + y)) {}
};

/// Finds how the reader's window slides, if it has one.
bool find_window(Feeder& feeder, const Formula& reader, const Shape& domain) {
  const auto reads_image = [&](const Term& term) {
    return term.access && term.access->buffer == feeder.schedule.formula.written.buffer;
  };
  if (std::ranges::count_if(reader.terms, reads_image) != 1 || !reader.segment.empty()) return false;
  const Access& access = *std::ranges::find_if(reader.terms, reads_image)->access;
  if (access.value != feeder.image) return false;
  const Line at(reader, domain, access);
  const std::optional<Dim> stride = slope(at.line, at.y);
  if (at.image != at.n || !stride || !stride->is_constant() || stride->value() < 1) return false;
  const Interval reach = range_of(at.line - at.y * *stride);
  if (reach.lower < 0 || reach.upper - reach.lower >= kLeastLines) return false;
  std::tie(feeder.top, feeder.stride, feeder.height) =
      std::tuple(reach.lower, stride->value(), reach.upper - reach.lower + 1);
  return feeder.height > 1;
}

bool is_image_of(Value image, const Stage& writer) {
  if (!image || image.rank() != 4 || writer.source) return false;
  if (!image->is(Primitive::kPad)) return image == writer.root;
  return image->operands[0] == writer.root && image.dim(0) == writer.root.dim(0) &&
         (is_float(image.dtype()) || size_of(image.dtype()) < 8) && ops::uniform_value(image->operands[1]);
}

}  // namespace

std::optional<FedReader> schedule_by_lines(const Plan& plan, const Stage& writer, const Stage& reader,
                                           const Target& target) {
  const Buffer& buffer = plan.buffers[writer.destination.buffer];
  const Value image = buffer.value;
  if (buffer.kind != Buffer::Kind::kTemporary || !is_image_of(image, writer) || !reader.anchor) return std::nullopt;
  const double image_bytes = typical(image.dim(1) * line_size(image)) * size_of(image.dtype());
  if (image_bytes <= target.level2_bytes / 2.0 || domain_of(reader).size() < 4 ||
      typical(domain_of(reader)[1]) < kLeastLines)
    return std::nullopt;

  const std::optional<Schedule> writing = by_lines(plan, writer, target);
  const std::optional<Schedule> reading = by_lines(plan, reader, target);
  if (!writing || !reading || writing->formula.factor || reading->formula.factor || reading->order.empty())
    return std::nullopt;
  const Line written(writing->formula, domain_of(writer), writing->formula.written);
  if (domain_of(writer)[1] != writer.root.dim(1) || written.image != written.n || written.line != written.y)
    return std::nullopt;
  FedReader fed{{*writing, image, domain_of(reader)[1]}, *reading};
  if (!find_window(fed.feeder, reading->formula, domain_of(reader))) return std::nullopt;

  if (typical(ring_bytes(fed.feeder)) + panel_operand_bytes({*writing, *reading}) > target.level2_bytes / 2.0)
    return std::nullopt;
  const double apart =
      choose_schedule({plan, writer, target})->cycles + choose_schedule({plan, reader, target})->cycles;
  const double saved = typical(image.dim(0)) * image_bytes / kRoundTripBytesPerCycle;
  return writing->cycles + reading->cycles < apart + saved ? std::optional(fed) : std::nullopt;
}

loop::Register make_ring(Frame& frame, Feeder& feeder, Schedule& reader, Scratch& scratch) {
  const Value image = feeder.image;
  const BufferId buffer = feeder.schedule.formula.written.buffer;
  const auto in_ring = [&](const Access& access) {
    const Shape shift = access.value == image ? Shape(4) : margins_before(image);
    const Index& index = access.index;
    return mod(index[1] + shift[1], ring_lines(feeder)) * line_size(image) + (index[2] + shift[2]) * image.dim(3) +
           index[3] + shift[3];
  };
  feeder.schedule.formula.move(buffer, in_ring);
  reader.formula.move(buffer, in_ring);
  reader.loops = merge_loops(reader.formula, reader.order);

  // A line of the cache before the ring says which group comes next.
  const loop::Register ring = scratch.take_remembered(kCacheLine + ring_bytes(feeder));
  frame.relocate(buffer, {ring, kCacheLine / size_of(image.dtype())});
  return ring;
}

void feed(Frame& frame, const Feeder& feeder, loop::Register ring, const Dim& group) {
  loop::Builder& builder = frame.builder;
  const Schedule& schedule = feeder.schedule;
  const Space& space = schedule.formula.space;
  const Value image = feeder.image;
  const Value inside = schedule.formula.written.value;
  const Dim y = frame.simplified(mod(group, feeder.lines));

  const loop::Register follows = builder.apply(Function::kEqual, {builder.load({}, {ring, 0}), builder.value(group)});
  builder.store(builder.value(group + 1), {ring, 0});
  const Dim kept = builder.variable(builder.apply(Function::kCast, {follows}, DType::kInt64), 2) * min(y, 1) *
                   std::max<std::int64_t>(feeder.height - feeder.stride, 0);

  builder.repeat(feeder.height - kept, [&](const Dim& i) {
    const Dim line = frame.simplified(feeder.top + y * feeder.stride + kept + i);
    const Dim own = line - margins_before(image)[1];
    const loop::Address origin = frame.origin_of(schedule.formula.written);
    const Dim start = origin.offset + mod(line, ring_lines(feeder)) * line_size(image);
    const auto fill = [&](const std::function<void(Margins&)>& part) {
      if (!image->is(Primitive::kPad)) return;
      const double value = *ops::uniform_value(image->operands[1]);
      Margins margins(
          builder, image.node(), origin.base,
          builder.splat(builder.constant(Tensor::of_floats(image.dtype(), {}, {&value, 1})), schedule.lanes));
      part(margins);
    };
    builder.branch(
        builder.apply(Function::kLess, {builder.integer(0), builder.value(min(own + 1, inside.dim(1) - own))}),
        [&] {
          fill([&](Margins& margins) { margins.fill_from(2, start); });
          const Dim own_group =
              builder.variable(builder.value(floor_div(group, feeder.lines) * inside.dim(1) + own), space.groups);
          Share share{own_group, {0, space.rows}, {0, space.columns}, {0, space.layers}};
          if (space.rows.is_constant()) share.row_counts = {space.rows.value()};
          schedule.emit(frame, schedule, share);
        },
        [&] { fill([&](Margins& margins) { margins.fill_run(start, line_size(image)); }); });
  });
}

}  // namespace kiln::lower
