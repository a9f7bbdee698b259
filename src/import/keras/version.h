#pragma once

#include <compare>

namespace kiln::keras {

/// Of the Keras that saved a model. Layers have changed their meaning, and a model keeps the one it was trained with.
struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
};

inline constexpr Version kKeras3{3, 0};
/// From 3.0 until then, a layer that takes a list of tensors passed on no mask.
inline constexpr Version kListsKeepMasks{3, 4};
/// From then on recurrent layers, Bidirectional and TimeDistributed heed a mask, but do not pass it on.
inline constexpr Version kSequencesLoseMasks{3, 16};
/// The latest whose behaviour is known here.
inline constexpr Version kLatestKeras{3, 16};

}  // namespace kiln::keras
