add_library(kiln_compiler_shared SHARED c_api.cpp)
# The runtime's library comes first, so that a failure goes to its kiln_last_error and not to a copy.
target_link_libraries(kiln_compiler_shared PUBLIC kiln_runtime_shared PRIVATE kiln_cli)
kiln_c_library(compiler kiln_compiler_shared "Compiles trained models into native code" kiln-runtime)
install(TARGETS kiln COMPONENT compiler)
# The Keras importer looks for it beside whichever of the two it is part of.
install(TARGETS kiln-hdf5 COMPONENT compiler)
install(PROGRAMS $<TARGET_FILE:kiln-hdf5> TYPE LIB COMPONENT compiler)
