kiln_layer(embed USES artifact runtime)
add_dependencies(kiln_embed kiln_runtime_object)
kiln_embed(kiln_embed c_header ${PROJECT_SOURCE_DIR}/include/kiln.h)
kiln_embed(kiln_embed own_runtime ${KILN_RUNTIME_OBJECT})

find_program(KILN_AARCH64_COMPILER aarch64-linux-gnu-g++)
if(KILN_AARCH64_COMPILER AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  include(ExternalProject)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/aarch64)
  ExternalProject_Add(kiln_aarch64_runtime SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${folder}
    CONFIGURE_COMMAND ${CMAKE_COMMAND} -E env --unset=LDFLAGS
      ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${folder} --preset aarch64-runtime --log-level=WARNING
    BUILD_COMMAND ${CMAKE_COMMAND} --build ${folder} --target kiln_runtime_object
    BUILD_ALWAYS ON BUILD_BYPRODUCTS ${folder}/kiln_runtime.o INSTALL_COMMAND "")
  add_dependencies(kiln_embed kiln_aarch64_runtime)
  kiln_embed(kiln_embed aarch64_runtime ${folder}/kiln_runtime.o)
else()
  kiln_embed(kiln_embed aarch64_runtime /dev/null)
endif()
