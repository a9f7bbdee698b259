// Every function of `kiln.ops`. Each file of src/trace/library defines a section.
#pragma once

#include "trace/definition.h"

namespace kiln::trace {

/// A heading of the reference page.
struct Section {
  std::string_view title;
  /// What holds for all its functions. May be empty.
  std::string_view introduction;
  Definitions definitions;
};

/// A name that starts with an underscore is for Python's operators, and is not offered.
const std::vector<Section>& library();
const Definition& find_definition(std::string_view name);

Section arithmetic_section();
Section float_function_section();
Section logic_section();
Section creation_section();
Section shape_section();
Section joining_section();
Section indexing_section();
Section reduction_section();
Section linear_algebra_section();
Section sorting_section();
Section segment_section();
Section random_section();
Section control_section();
Section activation_section();
Section normalization_section();
Section convolution_section();
Section pooling_section();
Section attention_section();
Section recurrent_section();
Section signal_section();
Section quantization_section();
Section sparse_section();
Section bit_serial_section();
Section loss_section();
Section image_section();
Section vision_section();

}  // namespace kiln::trace
