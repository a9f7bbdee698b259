#include <algorithm>
#include <tuple>

#include "routines/algorithms.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {
namespace {

struct Criteria {
  std::int64_t candidates;
  std::int64_t kept;
  float score;
  float overlap;
  float decay;
  float margin;
};

struct Detection {
  std::int64_t label;
  std::int64_t box;
  float score;
};

/// Zero if a side is negative, whatever the margin.
float area_of(float width, float height, float margin) {
  return width < 0 || height < 0 ? 0 : (width + margin) * (height + margin);
}

float overlap_of(const float* a, const float* b, float margin) {
  const float width = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float height = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (width < 0 || height < 0) return 0;
  const float shared = area_of(width, height, margin);
  return shared / (area_of(a[2] - a[0], a[3] - a[1], margin) + area_of(b[2] - b[0], b[3] - b[1], margin) - shared);
}

/// Puts the best first, and keeps no more than `limit`.
void keep_best(std::vector<Detection>& detections, std::int64_t limit) {
  std::ranges::sort(detections, {}, [](const Detection& it) { return std::tuple(-it.score, it.label, it.box); });
  if (limit >= 0 && std::ssize(detections) > limit) detections.resize(limit);
}

std::vector<Detection> detect_class(std::int64_t label, const float* corners, std::span<const float> scores,
                                    const Criteria& criteria) {
  std::vector<Detection> candidates;
  for (std::int64_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > criteria.score) candidates.push_back({label, box, scores[box]});
  }
  keep_best(candidates, criteria.candidates);
  std::vector<Detection> kept;
  float allowed = criteria.overlap;
  for (const Detection& candidate : candidates) {
    const auto is_apart = [&](const Detection& better) {
      return overlap_of(corners + 4 * candidate.box, corners + 4 * better.box, criteria.margin) <= allowed;
    };
    if (!std::ranges::all_of(kept, is_apart)) continue;
    kept.push_back(candidate);
    if (std::ssize(kept) == criteria.kept) break;  // the image keeps no more of this class
    if (criteria.decay < 1 && allowed > 0.5F) allowed *= criteria.decay;
  }
  return kept;
}

}  // namespace

void select_detections(Operands operands, Results results, const Allocate& allocate) {
  const auto* corners = elements_of<float>(operands[0], DType::kFloat32, 4);
  const auto* scores = elements_of<float>(operands[1], DType::kFloat32, 3);
  const auto* limits = elements_of<std::int64_t>(operands[2], DType::kInt64, 1);
  const auto* settings = elements_of<float>(operands[3], DType::kFloat32, 1);
  const std::int64_t batches = operands[1].shape[0];
  const std::int64_t classes = operands[1].shape[1];
  const std::int64_t boxes = operands[1].shape[2];
  const std::int64_t sets = operands[0].shape[1] == 1 ? 1 : classes;
  if (element_count(operands[0]) != batches * sets * boxes * 4) fail("select_detections needs a box for each score");
  if (element_count(operands[2]) != 2 || element_count(operands[3]) != 4) fail("select_detections needs six settings");
  const Criteria criteria{limits[0], limits[1], settings[0], settings[1], settings[2], settings[3]};

  std::vector<std::int64_t> rows;
  for (std::int64_t batch = 0; batch < batches; ++batch) {
    std::vector<Detection> found;
    for (std::int64_t label = 0; label < classes; ++label) {
      const std::span own_scores(scores + (batch * classes + label) * boxes, boxes);
      const float* own_corners = corners + (batch * sets + label % sets) * boxes * 4;
      std::ranges::copy(detect_class(label, own_corners, own_scores, criteria), std::back_inserter(found));
    }
    keep_best(found, criteria.kept);
    std::ranges::sort(found, {}, [](const Detection& it) { return std::tuple(it.label, -it.score, it.box); });
    for (const Detection& detection : found) rows.insert(rows.end(), {batch, detection.label, detection.box});
  }
  std::ranges::copy(rows, make_integers(results[0], {std::ssize(rows) / 3, 3}, allocate));
}

}  // namespace kiln::routines
