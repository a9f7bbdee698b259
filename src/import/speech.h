// The front end of speech models, which TensorFlow and TFLite define with the same inputs and attributes. Both compute
// it in float64.
#pragma once

#include "import/call.h"

namespace kiln {

/// AudioSpectrogram: from [samples, channels] to [channels, frames, bins].
Value audio_spectrogram(BasicCall& call);

/// Mfcc: from such a spectrogram and its sample rate to [channels, frames, coefficients].
Value mel_cepstrum(BasicCall& call);

}  // namespace kiln
