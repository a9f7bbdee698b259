#include "import/paddle/legacy_names.h"

#include <algorithm>

namespace kiln::paddle {
namespace {

struct Row {
  std::string_view old_type;
  /// Empty if it stayed.
  std::string_view type;
  /// Sources are parted by `|`. One that ends in `*` is a list, and one that starts with `=` an output slot. An operand
  /// that the old operator does not have is `-`. Case does not matter.
  std::string_view inputs = "X Y";
  /// Pairs `old=new`.
  std::string_view attributes;
  std::string_view outputs = "Out";
};

constexpr std::string_view kReduced = "X AxisTensor|AxisTensorList*|dim";
constexpr std::string_view kReducing = "dim=axis out_dtype=dtype";
constexpr std::string_view kResized = "X OutSize SizeTensor* Scale";
constexpr std::string_view kNormalized = "X Mean Variance Scale Bias MomentumTensor";
constexpr std::string_view kDetections = "Out Index NmsRoisNum";

/// An operator that is not here kept its name, and has the defaults.
constexpr Row kRows[] = {
    {"addmm", "", "Input X Y", "Alpha=alpha Beta=beta"},
    {"affine_channel", "", "X Scale Bias"},
    {"affine_grid", "", "Theta OutputShape", "", "Output"},
    {"allclose", "", "Input Other Rtol Atol"},
    {"arg_max", "argmax", "X axis"},
    {"arg_min", "argmin", "X axis"},
    {"argsort", "", "X", "", "Out Indices"},
    {"assign_value", "", "",
     "bool_values=values fp32_values=values fp64_values=values int32_values=values int64_values=values"},
    {"atan2", "", "X1 X2"},
    {"batch_norm", "", kNormalized, "", "Y"},
    {"bicubic_interp", "", kResized},
    {"bicubic_interp_v2", "bicubic_interp", kResized},
    {"bilinear_interp", "", kResized},
    {"bilinear_interp_v2", "bilinear_interp", kResized},
    {"bilinear_tensor_product", "bilinear", "X Y Weight Bias"},
    {"bincount", "", "X Weights minlength"},
    {"box_coder", "", "PriorBox PriorBoxVar TargetBox", "", "OutputBox"},
    {"brelu", "hardtanh"},
    {"broadcast_tensors", "", "X*", "", "Out*"},
    {"cast", "", "X", "out_dtype=dtype"},
    {"clip", "", "X Min Max"},
    {"concat", "", "X* AxisTensor"},
    {"conv2d", "", "Input Filter", "", "Output"},
    {"conv2d_transpose", "", "Input Filter output_size", "", "Output"},
    {"conv3d", "", "Input Filter", "", "Output"},
    {"conv3d_transpose", "", "Input Filter", "", "Output"},
    {"crop_tensor", "crop", "X Shape|ShapeTensor* Offsets|OffsetsTensor*"},
    {"cross", "", "X Y", "dim=axis"},
    {"cumsum", "", "X axis"},
    {"deformable_conv", "", "Input Offset Filter Mask", "", "Output"},
    {"deformable_conv_v1", "deformable_conv", "Input Offset Filter", "", "Output"},
    {"depthwise_conv2d", "", "Input Filter", "", "Output"},
    {"depthwise_conv2d_transpose", "", "Input Filter output_size", "", "Output"},
    {"dequantize_linear", "", "X Scale ZeroPoint InAccum InState", "", "Y"},
    {"determinant", "det", "Input"},
    {"diag_embed", "", "Input"},
    {"diag_v2", "diag"},
    {"diagonal", "", "Input"},
    {"distribute_fpn_proposals", "", "FpnRois RoisNum", "", "MultiFpnRois* MultiLevelRoIsNum* RestoreIndex"},
    {"dropout", "", "X Seed dropout_prob", "dropout_prob=p dropout_implementation=mode"},
    {"einsum", "", "Operands*"},
    {"elementwise_add", "add"},
    {"elementwise_div", "divide"},
    {"elementwise_floordiv", "floor_divide"},
    {"elementwise_fmax", "fmax"},
    {"elementwise_fmin", "fmin"},
    {"elementwise_heaviside", "heaviside"},
    {"elementwise_max", "maximum"},
    {"elementwise_min", "minimum"},
    {"elementwise_mod", "remainder"},
    {"elementwise_mul", "multiply"},
    {"elementwise_sub", "subtract"},
    {"empty", "", "ShapeTensor|ShapeTensorList*"},
    {"expand", "tile", "X ExpandTimes|expand_times_tensor*", "expand_times=repeat_times"},
    {"expand_as_v2", "expand_as", "X Y|target_tensor"},
    {"expand_v2", "expand", "X Shape|expand_shapes_tensor*"},
    {"eye", "", "num_rows num_columns"},
    {"fake_channel_wise_dequantize_max_abs", "", "X Scales*"},
    {"fake_dequantize_max_abs", "", "X Scale"},
    {"fake_quantize_dequantize_moving_average_abs_max", "", "X InScale InAccum InState"},
    {"fake_quantize_moving_average_abs_max", "", "X InScale InAccum InState"},
    {"fake_quantize_range_abs_max", "", "X InScale Iter"},
    {"fc", "", "Input W Bias"},
    {"fill_any_like", "full_like"},
    {"fill_constant", "full", "ValueTensor ShapeTensor|ShapeTensorList*"},
    {"fill_constant_batch_size_like", "full_batch_size_like", "Input"},
    {"fill_zeros_like", "full_like"},
    {"flatten", "flatten2"},
    {"flatten_contiguous_range", "flatten"},
    {"flip", "", "X", "dims=axis"},
    {"fold", "", "X", "", "Y"},
    {"frobenius_norm", "", kReduced, kReducing},
    {"gather", "", "X Index Axis"},
    {"gather_nd", "", "X Index"},
    {"gather_tree", "", "Ids Parents"},
    {"gaussian_random", "gaussian", "ShapeTensor|ShapeTensorList*"},
    {"generate_proposals_v2", "generate_proposals", "Scores BboxDeltas ImShape Anchors Variances",
     "pre_nms_topN=pre_nms_top_n post_nms_topN=post_nms_top_n", "RpnRois RpnRoiProbs RpnRoisNum"},
    {"grid_sampler", "grid_sample", "X Grid", "", "Output"},
    {"group_norm", "", "X Scale Bias", "", "Y"},
    {"hard_shrink", "hardshrink"},
    {"hard_sigmoid", "hardsigmoid"},
    {"hard_swish", "hardswish"},
    {"increment", "", "X", "step=value"},
    {"index_add", "", "X Index AddValue"},
    {"index_put", "", "x indices* value"},
    {"index_sample", "", "X Index"},
    {"index_select", "", "X Index", "dim=axis"},
    {"instance_norm", "", "X Scale Bias", "", "Y"},
    {"inverse", "", "Input", "", "Output"},
    {"isclose", "", "Input Other Rtol Atol"},
    // The first versions of these give one bool for a whole tensor.
    {"isfinite", "isfinite_v1"},
    {"isfinite_v2", "isfinite"},
    {"isinf", "isinf_v1"},
    {"isinf_v2", "isinf"},
    {"isnan", "isnan_v1"},
    {"isnan_v2", "isnan"},
    {"kthvalue", "", "X", "", "Out Indices"},
    {"layer_norm", "", "X Scale Bias", "", "Y"},
    {"leaky_relu", "", "X", "alpha=negative_slope"},
    {"lerp", "", "X Y Weight"},
    {"linear_interp", "", kResized},
    {"linear_interp_v2", "linear_interp", kResized},
    {"linspace", "", "Start Stop Num"},
    {"lod_array_length", "array_length"},
    {"lookup_table", "", "W Ids"},
    {"lookup_table_v2", "embedding", "Ids W"},
    {"masked_select", "", "X Mask", "", "Y"},
    {"matmul", "legacy_matmul", "X Y", "transpose_X=transpose_x transpose_Y=transpose_y"},
    {"matmul_v2", "matmul", "X Y", "trans_x=transpose_x trans_y=transpose_y"},
    {"matrix_nms", "", "BBoxes Scores", "", "Out Index RoisNum"},
    {"max_pool2d_with_index", "", "X", "ksize=kernel_size", "Out Mask"},
    {"max_pool3d_with_index", "", "X", "ksize=kernel_size", "Out Mask"},
    {"mean", "mean_all"},
    {"meshgrid", "", "X*", "", "Out*"},
    {"mish", "", "X", "threshold=lambda"},
    {"moving_average_abs_max_scale", "", "X InAccum InState"},
    {"mul", "matmul_with_flatten"},
    {"multiclass_nms", "", "BBoxes Scores"},
    {"multiclass_nms2", "multiclass_nms3", "BBoxes Scores", "", kDetections},
    {"multiclass_nms3", "", "BBoxes Scores RoisNum", "", kDetections},
    {"multiplex", "", "X* Ids"},
    {"mv", "", "X Vec"},
    {"nearest_interp", "", kResized},
    {"nearest_interp_v2", "nearest_interp", kResized},
    {"nms", "", "Boxes", "iou_threshold=threshold", "KeepBoxesIdxs"},
    {"norm", "", "X", "", "Out Norm"},
    {"one_hot", "legacy_one_hot", "X depth_tensor"},
    {"one_hot_v2", "one_hot", "X depth_tensor"},
    {"pad", "", "X pad_value"},
    {"pad2d", "", "X Paddings"},
    {"pad3d", "", "X Paddings", "value=pad_value"},
    {"pool2d", "", "X ksize", "ksize=kernel_size"},
    {"pool3d", "", "X", "ksize=kernel_size"},
    {"pow", "", "X FactorTensor", "factor=y"},
    {"prelu", "", "X Alpha"},
    {"print", "", "In"},
    {"prior_box", "", "Input Image", "", "Boxes Variances"},
    {"put_along_axis", "", "Input Index Value", "Axis=axis Reduce=reduce Include_self=include_self", "Result"},
    {"quantize_linear", "", "X Scale ZeroPoint InAccum InState", "", "Y"},
    {"range", "arange", "Start End Step"},
    {"read_from_array", "array_read", "X I"},
    {"reduce_all", "all", kReduced, kReducing},
    {"reduce_amax", "amax", kReduced, kReducing},
    {"reduce_amin", "amin", kReduced, kReducing},
    {"reduce_any", "any", kReduced, kReducing},
    {"reduce_max", "max", kReduced, kReducing},
    {"reduce_mean", "mean", kReduced, kReducing},
    {"reduce_min", "min", kReduced, kReducing},
    {"reduce_prod", "prod", kReduced, kReducing},
    {"reduce_sum", "sum", kReduced, kReducing},
    {"repeat_interleave", "", "X RepeatsTensor", "Repeats=repeats dim=axis"},
    {"reshape", "", "X ShapeTensor*|Shape"},
    {"reshape2", "reshape", "X ShapeTensor*|Shape"},
    {"reverse", "flip", "X axis"},
    {"rnn", "", "Input PreState* WeightList* SequenceLength", "", "Out - State*"},
    {"roi_align", "", "X ROIs RoisNum"},
    {"roi_pool", "", "X ROIs RoisNum"},
    {"roll", "", "X ShiftsTensor", "dims=axis"},
    {"scale", "", "X ScaleTensor"},
    {"scatter", "", "X Ids Updates"},
    {"scatter_nd_add", "", "X Index Updates"},
    {"searchsorted", "", "SortedSequence Values"},
    {"sequence_mask", "", "X MaxLenTensor", "", "Y"},
    {"set_value", "set_value_with_tensor", "Input ValueTensor StartsTensorList* EndsTensorList* StepsTensorList*",
     "bool_values=values fp16_values=values fp32_values=values fp64_values=values int32_values=values "
     "int64_values=values"},
    {"shape", "", "Input"},
    {"size", "numel", "Input"},
    {"slice", "", "Input StartsTensor|StartsTensorList* EndsTensor|EndsTensorList*"},
    {"softmax_with_cross_entropy", "cross_entropy_with_softmax", "Logits Label", "", "Softmax Loss"},
    {"softshrink", "", "X", "lambda=threshold"},
    {"split", "", "X SectionsTensorList* AxisTensor", "", "Out*"},
    {"squeeze", "", "X axes", "axes=axis"},
    {"squeeze2", "squeeze", "X axes", "axes=axis"},
    {"stack", "", "X*", "", "Y"},
    {"strided_slice", "",
     "Input StartsTensor|StartsTensorList* EndsTensor|EndsTensorList* StridesTensor|StridesTensorList*"},
    {"sum", "add_n", "X*"},
    {"sync_batch_norm", "", kNormalized, "", "Y"},
    {"take_along_axis", "", "Input Index", "Axis=axis", "Result"},
    {"tensor_array_to_tensor", "array_to_tensor", "X", "", "Out OutIndex"},
    {"tile", "", "X RepeatTimes|repeat_times_tensor*"},
    {"top_k", "topk", "X K", "", "Out Indices"},
    {"top_k_v2", "topk", "X K", "", "Out Indices"},
    {"trace", "", "Input"},
    {"transpose", "", "X", "axis=perm"},
    {"transpose2", "transpose", "X", "axis=perm"},
    {"trilinear_interp", "", kResized},
    {"trilinear_interp_v2", "trilinear_interp", kResized},
    {"unbind", "", "X", "", "Out*"},
    {"unfold", "", "X", "", "Y"},
    {"uniform_random", "uniform", "ShapeTensor|ShapeTensorList* min max"},
    {"unique", "", "X", "", "Out Indices Index Counts"},
    {"unpool", "", "X Indices output_size", "paddings=padding"},
    {"unsqueeze", "", "X AxesTensor|AxesTensorList*", "axes=axis"},
    {"unsqueeze2", "unsqueeze", "X AxesTensor|AxesTensorList*", "axes=axis"},
    {"unstack", "", "X", "", "Y*"},
    {"viterbi_decode", "", "Input Transition Length", "", "Scores Path"},
    {"where", "", "Condition X Y"},
    {"where_index", "nonzero", "Condition"},
    {"write_to_array", "array_write", "=Out X I"},
    {"yolo_box", "", "X ImgSize", "", "Boxes Scores"},
};

std::vector<std::string_view> words(std::string_view text, char separator) {
  std::vector<std::string_view> all;
  while (!text.empty()) {
    all.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(all.back().size() + 1, text.size()));
  }
  return all;
}

std::vector<Source> sources(std::string_view text, char separator) {
  std::vector<Source> all;
  for (const std::string_view word : words(text, separator)) {
    Source& source = all.emplace_back(Source{word, word.ends_with('*'), word.starts_with('=')});
    source.name.remove_suffix(source.is_list);
    source.name.remove_prefix(source.is_output);
  }
  return all;
}

}  // namespace

Renaming renaming_of(std::string_view type) {
  const Row* listed = std::ranges::find(kRows, type, &Row::old_type);
  const Row row = listed == std::end(kRows) ? Row() : *listed;
  Renaming renaming{.type = row.type.empty() ? type : row.type, .outputs = sources(row.outputs, ' ')};
  for (const std::string_view input : words(row.inputs, ' ')) renaming.inputs.push_back(sources(input, '|'));
  for (const std::string_view pair : words(row.attributes, ' ')) {
    renaming.attributes.emplace_back(words(pair, '=')[0], words(pair, '=')[1]);
  }
  return renaming;
}

}  // namespace kiln::paddle
