kiln_layer(routines SMALL USES abi plugins)
# Models wait for these, and the loops of the FFT must be unrolled.
set_source_files_properties(fft.cpp non_max_suppression.cpp select_detections.cpp top_k.cpp unique.cpp
  PROPERTIES COMPILE_OPTIONS -O2)
