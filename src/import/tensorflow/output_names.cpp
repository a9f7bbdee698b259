#include "import/tensorflow/output_names.h"

#include <algorithm>
#include <array>

#include "import/tensorflow/attributes.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

/// Keeps a damaged number from overflowing.
constexpr std::int64_t kDeepestRagged = 1 << 10;

struct Outputs {
  std::string_view kind;
  std::array<std::string_view, 7> names;
};

/// Every operator that has a converter and declares several outputs has to be here. None of these outputs is a list.
constexpr Outputs kOutputs[] = {
    {"ApproxTopK", {"values", "indices"}},
    {"BlockLSTM", {"i", "cs", "f", "o", "ci", "co", "h"}},
    {"BlockLSTMV2", {"i", "cs", "f", "o", "ci", "co", "h"}},
    {"CTCGreedyDecoder", {"decoded_indices", "decoded_values", "decoded_shape", "log_probability"}},
    {"CombinedNonMaxSuppression", {"nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"}},
    {"FusedBatchNorm", {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"}},
    {"FusedBatchNormV2", {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2"}},
    {"FusedBatchNormV3",
     {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"}},
    {"GRUBlockCell", {"r", "u", "c", "h"}},
    {"LSTMBlockCell", {"i", "cs", "f", "o", "ci", "co", "h"}},
    {"ListDiff", {"out", "idx"}},
    {"MaxPoolWithArgmax", {"output", "argmax"}},
    {"Merge", {"output", "value_index"}},
    {"NonMaxSuppressionV4", {"selected_indices", "valid_outputs"}},
    {"NonMaxSuppressionV5", {"selected_indices", "selected_scores", "valid_outputs"}},
    {"RaggedGather", {"output_nested_splits", "output_dense_values"}},
    {"RaggedRange", {"rt_nested_splits", "rt_dense_values"}},
    {"SoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
    {"SparseFillEmptyRows", {"output_indices", "output_values", "empty_row_indicator", "reverse_index_map"}},
    {"SparseReorder", {"output_indices", "output_values"}},
    {"SparseReshape", {"output_indices", "output_shape"}},
    {"SparseSoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
    {"StatelessRandomGetKeyCounter", {"key", "counter"}},
    {"StatelessRandomGetKeyCounterAlg", {"key", "counter", "alg"}},
    {"Switch", {"output_false", "output_true"}},
    {"TensorArrayConcatV3", {"value", "lengths"}},
    {"TensorArrayV3", {"handle", "flow"}},
    {"TensorListConcat", {"tensor", "lengths"}},
    {"TensorListConcatV2", {"tensor", "lengths"}},
    {"TensorListPopBack", {"output_handle", "tensor"}},
    {"TopK", {"values", "indices"}},
    {"TopKV2", {"values", "indices"}},
    {"Unique", {"y", "idx"}},
    {"UniqueV2", {"y", "idx"}},
    {"UniqueWithCounts", {"y", "idx", "count"}},
    {"UniqueWithCountsV2", {"y", "idx", "count"}},
};

}  // namespace

int output_position(const proto::NodeDef& node, std::string_view output) {
  std::string_view kind = node.op();
  if (kind.starts_with("Ref")) kind.remove_prefix(3);
  // This one comes after a list.
  if (kind == "RaggedGather" && output == "output_dense_values") {
    return static_cast<int>(std::clamp<std::int64_t>(attribute_of(node, "OUTPUT_RAGGED_RANK").i(), 0, kDeepestRagged));
  }
  const Outputs* known = std::ranges::find(kOutputs, kind, &Outputs::kind);
  if (known == std::end(kOutputs)) return 0;
  const auto* found = std::ranges::find(known->names, output);
  if (found == known->names.end())
    fail("a function reads the output ", quote(output), ", which ", kind, " does not have");
  return static_cast<int>(found - known->names.begin());
}

}  // namespace kiln::tensorflow
