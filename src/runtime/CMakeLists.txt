kiln_layer(runtime USES abi artifact device routines)
target_include_directories(kiln_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)

# libkiln_runtime.so exports kiln.h and nothing else, and needs only the C library. It is never unloaded, because the
# pool's threads outlive every model.
add_library(kiln_runtime_shared SHARED $<TARGET_OBJECTS:kiln_runtime>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kiln_runtime_shared PROPERTIES
  OUTPUT_NAME kiln_runtime LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} SOVERSION 1 LINK_DEPENDS ${exports})
target_link_libraries(kiln_runtime_shared PRIVATE kiln_artifact kiln_device kiln_routines)
target_link_options(kiln_runtime_shared PRIVATE
  -static-libstdc++ -static-libgcc -s LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
install(TARGETS kiln_runtime_shared COMPONENT runtime)
install(FILES ${PROJECT_SOURCE_DIR}/include/kiln.h ${PROJECT_SOURCE_DIR}/include/kiln_plugin.h TYPE INCLUDE COMPONENT runtime)
