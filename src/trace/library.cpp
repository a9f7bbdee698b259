#include "trace/library.h"

namespace kiln::trace {

const std::vector<Section>& library() {
  static const std::vector<Section> sections{
      arithmetic_section(),      //
      float_function_section(),  //
      logic_section(),           //
      creation_section(),        //
      shape_section(),           //
      joining_section(),         //
      indexing_section(),        //
      reduction_section(),       //
      linear_algebra_section(),  //
      sorting_section(),         //
      segment_section(),         //
      random_section(),          //
      control_section(),         //
      activation_section(),      //
      normalization_section(),   //
      convolution_section(),     //
      pooling_section(),         //
      attention_section(),       //
      recurrent_section(),       //
      signal_section(),          //
      quantization_section(),    //
      sparse_section(),          //
      bit_serial_section(),      //
      loss_section(),            //
      image_section(),           //
      vision_section(),          //
  };
  return sections;
}

const Definition& find_definition(std::string_view name) {
  for (const Section& section : library()) {
    for (const Definition& definition : section.definitions) {
      if (definition.name() == name) return definition;
    }
  }
  bug("kiln.ops has no definition of ", name);
}

}  // namespace kiln::trace
