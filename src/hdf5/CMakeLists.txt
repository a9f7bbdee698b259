find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(nlohmann_json REQUIRED)

# The only thing that links HDF5. The importer looks for it beside the program or the module that it is part of.
add_executable(kiln-hdf5 main.cpp)
target_link_libraries(kiln-hdf5 PRIVATE hdf5::hdf5 hdf5::hdf5_hl nlohmann_json::nlohmann_json)
# It limits its own memory, which leaves no room for a sanitizer's.
target_compile_options(kiln-hdf5 PRIVATE -O0 -fno-sanitize=all)
target_link_options(kiln-hdf5 PRIVATE -fno-sanitize=all)
set_target_properties(kiln-hdf5 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS kiln-hdf5 RUNTIME DESTINATION kiln COMPONENT python)
