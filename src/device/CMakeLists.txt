find_path(KILN_OPENCL_HEADERS CL/cl.h REQUIRED)

kiln_layer(device SMALL USES abi artifact)
# After a cross-compiler's own, since the folder may hold the C library's headers too.
set_source_files_properties(opencl.cpp opencl_library.cpp PROPERTIES COMPILE_OPTIONS -idirafter${KILN_OPENCL_HEADERS})
