// The sections that have no weights.
#include "import/darknet/sections.h"

#include <cmath>

#include "ops/rectifiers.h"
#include "ops/reorg.h"

namespace kiln::darknet {
namespace {

using namespace network;
using namespace ops;

using Activation = Value (*)(Value);

Value between(Value x, double low, double high, Value below, Value within, Value above) {
  return where(less(x, scalar_like(x, low)), below, where(less(scalar_like(x, high), x), above, within));
}

const std::map<std::string, Activation> kActivations{
    {"linear", [](Value x) { return x; }},
    {"logistic", sigmoid},
    {"loggy", [](Value x) { return sigmoid(x) * 2 - 1; }},
    {"relu", relu},
    {"relu6", relu6},
    {"leaky", [](Value x) { return leaky_relu(x, 0.1); }},
    {"relie", [](Value x) { return leaky_relu(x, 0.01); }},
    {"ramp", [](Value x) { return relu(x) + x * 0.1; }},
    {"elu", [](Value x) { return elu(x, 1); }},
    {"selu", [](Value x) { return selu(x, 1.6732, 1.0507); }},
    {"tanh", ops::tanh},
    {"hardtan", [](Value x) { return clamp(x, -1, 1); }},
    {"lhtan", [](Value x) { return between(x, 0, 1, x * 0.001, x, (x - 1) * 0.001 + 1); }},
    {"plse", [](Value x) { return between(x, -4, 4, (x + 4) * 0.01, x * 0.125 + 0.5, (x - 4) * 0.01 + 1); }},
    {"swish", silu},
    {"mish", mish},
};

/// The padding is the sum of both ends', and by default leaves a window for each stride.
Value maxpool(Section& call) {
  const std::int64_t stride = call.integer("stride", 1);
  const Dim size = call.integer("size", stride);
  const Dim padding = call.has("padding") ? call.integer("padding") : size - 1;
  const Dim before = floor_div(padding, 2);
  const Ints strides{call.integer("stride_y", stride), call.integer("stride_x", stride)};
  return max_pool(call.image(), {{size, size}, {strides, {1, 1}, {before, before}, Shape(2, padding - before)}});
}

Value route(Section& call) {
  Values parts = call.inputs();
  const std::int64_t groups = call.integer("groups", 1);
  const std::int64_t group = call.integer("group_id", 0);
  if (group < 0 || group >= groups) fail("there is no group ", group, " of ", groups);
  for (Value& part : parts) {
    const Dim size = split_axis(part, 1, floor_div(part.dim(1), groups)).dim(2);
    part = slice_axis(part, 1, size * group, size);
  }
  return concat(parts, 1);
}

/// What is added may be a larger image, which is sampled, and may have other channels, of which the first are shared.
Value shortcut(Section& call) {
  const Value x = call.input(0);
  Value total = affine(x, call.real("alpha", 1), 0);
  for (Value other : call.inputs(1)) {
    for (std::int64_t axis = 2; axis < of_rank(other, x.rank()).rank(); ++axis) {
      const Dim step = exact_div(other.dim(axis), x.dim(axis)).value_or(floor_div(other.dim(axis), x.dim(axis)));
      if (step == 0) unsupported("adding a smaller image is not supported");
      if (step.is_constant()) other = slice_axis(other, axis, 0, x.dim(axis), step.value());
    }
    Shape more(x.rank());
    more[1] = x.dim(1) - other.dim(1);
    if (more[1] != 0 && call.real("alpha", 1) != 1)
      unsupported("alpha with different numbers of channels is not supported");
    other = require_shape(pad_or_crop(other, scalar_like(x, 0), Shape(x.rank()), more), x.shape(),
                          {"cannot add ", other.shape(), " to ", x.shape()});
    total = total + affine(other, call.real("beta", 1), 0);
  }
  return call.activated(total, "linear");
}

Value multiply(Section& call) { return call.activated(call.image() * call.input(1), "linear"); }

Value upsample(Section& call) {
  return affine(enlarged(call.image(), call.integer("stride", 2), call.integer("stride", 2)), call.real("scale", 1), 0);
}

/// The middle, scaled to run from -1 to 1.
Value crop(Section& call) {
  call.ignore({"flip", "angle", "saturation", "exposure", "shift"});
  Value x = call.image();
  for (const auto& [axis, name] : {std::pair(2, "crop_height"), std::pair(3, "crop_width")})
    x = window_of(x, axis, floor_div(x.dim(axis) - call.integer(name, 1), 2), call.integer(name, 1));
  return call.flag("noadjust") ? x : affine(x, 2, -1);
}

Value softmax_groups(Section& call) {
  const Value x = as_matrix(call.input(0), 1);
  const Value groups =
      reshape_to(affine(x, 1 / call.real("temperature", 1), 0), {x.dim(0), call.integer("groups", 1), -1});
  call.ignore("noloss");
  return reshape(softmax(groups, {2}), x.shape());
}

Value dropout(Section& call) {
  call.ignore({"probability", "dropblock", "dropblock_size", "dropblock_size_abs", "dropblock_size_rel"});
  return call.input(0);
}

/// The fields of each anchor of a head, along axis 2. Its many other options are for training, or for decoding boxes.
Value fields_of_anchors(Section& call, std::int64_t anchors, std::int64_t coordinates) {
  if (call.has("tree") || call.flag("background")) unsupported("tree and background are not supported");
  for (const auto& option : call.layer().attributes) call.ignore(option.first);
  const Value x = call.image();
  const Dim fields = Dim(coordinates) + 1 + call.integer("classes", 20);
  require(call.graph(), x.dim(1) - fields * anchors,
          {cat("it needs ", anchors, " anchors of "), fields, " channels, but gets ", x.shape()});
  return split_axis(x, 1, fields);
}

Value is_field_below(Value fields, std::int64_t end) {
  const Value positions = coordinate(fields.graph(), fields.shape(), 2);
  return less(positions, scalar_like(positions, end));
}

/// All but the width and the height go through the logistic function, unless `new_coords` says that all have.
Value yolo(Section& call) {
  const Value x =
      fields_of_anchors(call, call.has("mask") ? std::ssize(call.all_integers("mask")) : call.integer("num", 1), 4);
  const Value squashed = call.flag("new_coords") ? x : sigmoid(x);
  const double scale = call.real("scale_x_y", 1);
  return merge_axes(
      where(is_field_below(x, 2), affine(squashed, scale, (1 - scale) / 2), where(is_field_below(x, 4), x, squashed)),
      1, 2);
}

Value region(Section& call) {
  const std::int64_t coordinates = call.integer("coords", 4);
  const Value x = fields_of_anchors(call, call.integer("num", 1), coordinates);
  const Values parts = split_along(x, 2, {2, Dim(coordinates) - 2, 1, call.integer("classes", 20)});
  const Value classes = call.flag("softmax") ? softmax(parts[3], {2}) : sigmoid(parts[3]);
  return merge_axes(concat({sigmoid(parts[0]), parts[1], sigmoid(parts[2]), classes}, 2), 1, 2);
}

Rows plain_sections() {
  return {{"maxpool", maxpool},
          {"max", maxpool},
          {"avgpool", [](Section& call) { return mean(call.image(), {2, 3}, kKeepDims); }},
          {"route", route},
          {"shortcut", shortcut},
          {"scale_channels", multiply},
          {"sam", multiply},
          {"upsample", upsample},
          {"reorg", [](Section& call) { return yolo_reorg(call.image(), call.integer("stride", 1)); }},
          {"crop", crop},
          {"activation", [](Section& call) { return call.activated(call.input(0), "linear"); }},
          {"softmax", softmax_groups},
          {"dropout", dropout},
          {"cost", [](Section& call) { return call.input(0); }},
          {"yolo", yolo},
          {"region", region}};
}

}  // namespace

Value Section::activated(Value x, const std::string& fallback) {
  const auto found = kActivations.find(text("activation", fallback));
  if (found == kActivations.end()) unsupported("the activation ", quote(text("activation")), " is not supported");
  return found->second(x);
}

const Converter<Section>* find_section(const std::string& type) {
  static const ConverterTable<Converter<Section>> kTable{plain_sections, weighted_sections};
  return kTable.find(type);
}

}  // namespace kiln::darknet
