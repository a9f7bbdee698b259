# It takes three parsers as sources, since their layers would bring in the whole compiler.
set(own cli/npy.cpp cli/numpy_files.cpp quantize/recipe.cpp tune/records.cpp)
list(TRANSFORM own PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_executable(kiln_fuzzer fuzzer.cc ${own})
target_include_directories(kiln_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kiln_fuzzer PRIVATE kiln_import kiln_artifact kiln_target zip)
target_link_options(kiln_fuzzer PRIVATE -fsanitize=fuzzer)
set_target_properties(kiln_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
