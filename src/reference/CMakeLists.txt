kiln_layer(reference USES ops routines)
# It computes every packed weight, so a compile waits for it.
target_compile_options(kiln_reference PRIVATE -O2)
