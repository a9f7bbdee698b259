// The tables that a spectrogram is made with, as float64.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `size` samples of a sum of cosines of `period`, in which term `k` has that many cycles and the weight `terms[k]`.
Value cosine_window(Graph& graph, const Dim& size, const Dim& period, const std::vector<double>& terms);

/// The values are float64 scalars, in hertz.
struct MelScale {
  Dim bands;
  Value sample_rate;
  Value lowest;
  Value highest;
};

/// Triangular filters [bin, band] for half of the spectrum of a transform of `length`. Their corners are whole bins.
Value mel_filters(const Dim& length, const MelScale& scale);

}  // namespace kiln::ops
