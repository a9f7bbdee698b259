#include "import/speech.h"
#include "import/tensorflow/operators/operators.h"

namespace kiln::tensorflow {

Operators audio_operators() {
  return {
      {"AudioSpectrogram", [](Call& call) { return audio_spectrogram(call); }},
      {"Mfcc", [](Call& call) { return mel_cepstrum(call); }},
  };
}

}  // namespace kiln::tensorflow
