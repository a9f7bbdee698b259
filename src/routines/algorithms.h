// The routines, each in a file of its name. Artifacts refer to them by name, so a name keeps its meaning for good.
#pragma once

#include "routines/routines.h"

namespace kiln::routines {

using Operands = std::span<const abi::Tensor>;
using Results = std::span<abi::Tensor>;

/// An operand of any type gives its distinct slices along the first axis in ascending order and, as int64, where each
/// first occurs, which of them each slice is, and how often each occurs. NaNs are one value, the last; so are 0 and -0.
void unique(Operands operands, Results results, const Allocate& allocate);

/// A matrix of any type, an int64 `k` and a bool `largest` give the int64 positions of the `k` greatest or least
/// elements of each row, best first. Elements are ordered as for `unique`, and of equal ones the earlier comes first.
void top_k(Operands operands, Results results, const Allocate& allocate);

/// Takes float32 boxes [batch, box, 4] as two opposite corners, scores [batch, class, box], the int64 number of boxes
/// to keep of a class, the overlap above which a box is dropped, and the score to exceed, or NaN for none. Gives int64
/// rows (batch, class, box), with each class's best first.
void non_max_suppression(Operands operands, Results results, const Allocate& allocate);

/// The same, in the same file, for boxes [box, 4] and scores [box], with a last operand of int64 classes [box]. A box
/// drops only those of its own class, and the number to keep counts them all. Gives their int64 positions, best first.
void suppress_within_classes(Operands operands, Results results, const Allocate& allocate);

/// `non_max_suppression` as Paddle's detectors do it. The boxes are [batch, class or 1, box, 4], each as its least and
/// its greatest corner. Then come the scores, two int64 limits, of which a negative one is none: the candidates of a
/// class and the boxes that an image keeps; and four float32: the score to exceed, the overlap to allow, a factor by
/// which each box that stays lowers that while it is above a half, and what to add to the length of each side.
void select_detections(Operands operands, Results results, const Allocate& allocate);

/// Takes float32 or float64 signals [row, time, part], whose parts are the real and perhaps the imaginary one, an int64
/// `length` to cut or pad them to, and an int64 `bins`. Gives that many bins of their Fourier transforms: [row, bin,
/// 2].
void fft(Operands operands, Results results, const Allocate& allocate);

/// Takes nothing, and gives two uint32 words that are new in each call.
void entropy(Operands operands, Results results, const Allocate& allocate);

/// Any number of operands and results, as plugins/operators.h says.
void plugin_operator(Operands operands, Results results, const Allocate& allocate);

}  // namespace kiln::routines
