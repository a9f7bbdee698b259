kiln_layer(routines USES abi plugins)
# Models wait for it, and the loops of the FFT must be unrolled.
target_compile_options(kiln_routines PRIVATE -O2)
