// What convolutions and pools share.
#pragma once

#include <string_view>

#include "import/tflite/call.h"
#include "ops/channels_last.h"

namespace kiln::tflite {

/// From the options for each of `axes`, such as "hw".
inline ops::channels_last::Sweep sweep_of(Call& call, std::string_view axes) {
  ops::channels_last::Sweep sweep{.same = call.choice<bool>("padding", {{"same", true}, {"valid", false}})};
  for (const char axis : axes) {
    sweep.strides.push_back(call.option(std::string("stride_") + axis));
    sweep.dilations.push_back(call.integer(std::string("dilation_") + axis, 1));
  }
  return sweep;
}

}  // namespace kiln::tflite
