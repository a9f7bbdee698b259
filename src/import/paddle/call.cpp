#include "import/paddle/call.h"

#include <algorithm>

#include "ops/joining.h"
#include "ops/map.h"
#include "ops/operands.h"

namespace kiln::paddle {
namespace {

/// Attributes that have no effect on what an operator gives, unless its converter reads them.
constexpr std::string_view kHints[] = {
    // Bookkeeping.
    "in_dtype", "infer_flags", "inplace", "is_test", "op_callstack", "op_device", "op_dist_attr", "op_namescope",
    "op_role", "op_role_var", "origin_id", "persistable", "stop_gradient", "struct_name",
    // Where it runs, and with which library.
    "exhaustive_search", "force_cpu", "force_fp32_output", "im2col_step", "mkldnn_data_type", "onednn_data_type",
    "place", "place_type", "use_addto", "use_cudnn", "use_mkldnn", "use_onednn", "use_quantizer", "workspace_size_MB",
    "x_data_format", "y_data_format",
    // What a later quantisation would go by.
    "Scale_in", "Scale_in_eltwise", "Scale_out", "Scale_weights", "Scale_x", "Scale_y", "activation_bits", "bit_length",
    "enable_int8", "out_threshold", "quantization_type", "scale_out", "scale_x", "scale_y", "skip_quant", "weight_bits",
    "with_quant_attr",
    // Settings of the fusions below.
    "fuse_alpha", "fuse_beta", "fuse_brelu_threshold"};

/// Attributes by which Paddle's own optimiser fuses operators. Saved programs have them turned off.
constexpr std::string_view kFusions[] = {
    "fuse_activation",          "fuse_brelu",    "fuse_relu", "fuse_relu_before_depthwise_conv",
    "fuse_residual_connection", "fuse_with_relu"};

bool is_off(const Datum& value) {
  return value.is(Datum::Kind::kText) ? value.text().empty() : value.is(Datum::Kind::kFlag) && !value.flag();
}

/// Calibration notes the range of each tensor on its operation, as in "Out0_threshold".
bool is_calibration(std::string_view name) {
  const std::size_t suffix = name.rfind("_threshold");
  return suffix != std::string_view::npos && suffix > 0 && name[suffix - 1] >= '0' && name[suffix - 1] <= '9';
}

/// Operators disagree on how to spell these.
Datum::Fields with_one_spelling(Datum::Fields attributes) {
  for (auto& [name, value] : attributes) {
    if (name == "keep_dim" || name == "keepdims") name = "keepdim";
    if (name == "data_layout") name = "data_format";
  }
  return attributes;
}

}  // namespace

Call::Call(Translator& translator, Draft& draft, const Schedule::Entry& entry, Items inputs)
    : BasicCall(draft, std::move(inputs), with_one_spelling(entry.operation->attributes)),
      translator_(translator),
      entry_(entry) {
  for (const auto& [name, value] : operation().attributes) {
    const bool is_hint = std::ranges::count(kHints, name) > 0 || is_calibration(name);
    if (is_hint || (std::ranges::count(kFusions, name) > 0 && is_off(value))) ignore(name);
  }
}

std::optional<DType> Call::declared_type(std::size_t output) const {
  const std::map<std::string, Variable>& variables = translator_.program().variables;
  const auto found =
      output < operation().outputs.size() ? variables.find(operation().outputs[output]) : variables.end();
  return found == variables.end() ? std::nullopt : found->second.dtype;
}

Values Call::tensors(std::size_t position) {
  const Item given = item(position);
  const auto* several = std::get_if<List>(&given.content);
  if (several && several->tensors.empty()) fail("its input ", position, " holds no tensor");
  return several ? draft().local(several->tensors) : Values{input(position)};
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  const Datum& given = attribute(name);
  const bool is_named = given.is(Datum::Kind::kText);
  if (given.is_null() || (is_named ? given.text().starts_with("Undefined") : given.integer() < 0)) {
    if (!fallback) fail("the attribute ", quote(name), " must hold a type");
    return *fallback;
  }
  const std::optional<DType> dtype = is_named ? parse_dtype(given.text()) : numbered_type(given.integer());
  if (!dtype) unsupported("the element type ", given, " is not supported");
  return *dtype;
}

Value Call::constant(std::string_view name, DType dtype) {
  const Datum& given = attribute(name);
  if (given.is_null()) fail("the attribute ", quote(name), " is missing");
  const bool is_list = given.is(Datum::Kind::kList);
  const Datum numbers = is_list ? given : Datum::List{given};
  const Ints shape(is_list, numbers.list().size());
  // A double does not hold every int64.
  const bool is_whole = std::ranges::none_of(numbers.list(), [](const Datum& x) { return x.is(Datum::Kind::kReal); });
  return ops::constant(graph(), is_whole ? Tensor::of_integers(dtype, shape, numbers.integers())
                                         : Tensor::of_floats(dtype, shape, numbers.reals()));
}

Value Call::number(std::size_t position, std::string_view name, DType dtype, std::optional<double> fallback) {
  ignore(name);
  if (!optional_item(position)) {
    return fallback && !has(name) ? ops::scalar(graph(), dtype, *fallback) : ops::as_scalar(constant(name, dtype));
  }
  const Value x = ops::as_scalar(input(position));
  const auto known = is_float(x.dtype()) ? evaluator().known_reals(x) : std::nullopt;
  return known ? ops::scalar(graph(), dtype, known->front()) : ops::cast(x, dtype);
}

Value Call::list(std::size_t position, std::string_view name) {
  ignore(name);
  if (!optional_item(position)) {
    return has(name) ? ops::flattened(constant(name, DType::kInt64)) : ops::full(graph(), {DType::kInt64, {0}}, 0);
  }
  Values parts = tensors(position);
  for (Value& part : parts) part = ops::cast(ops::flattened(part), DType::kInt64);
  return ops::concat(parts, 0);
}

std::int64_t Call::known_number(std::size_t position, std::string_view name, std::optional<double> fallback) {
  return static_integer(number(position, name, DType::kInt64, fallback), name);
}

Items Call::run(const Block& block, Draft& draft, Scope given, const Names& results) {
  Items items = translator_.translate(draft, schedule(block, results), std::move(given), results);
  if (std::ranges::any_of(items, std::logical_not())) throw Blocked();
  draft.graph().set_origins({operation().label});
  return items;
}

}  // namespace kiln::paddle
