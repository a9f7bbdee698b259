if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/kiln)

# A module exports its entry point alone, so its LLVM never meets another in the same process.
function(kiln_module name layer)
  nanobind_add_module(${name} NB_DOMAIN kiln NB_SUPPRESS_WARNINGS ${ARGN})
  target_link_libraries(${name} PRIVATE ${layer})
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  install(TARGETS ${name} LIBRARY DESTINATION kiln COMPONENT python)
endfunction()

# There are two, so that loading an artifact never maps the compiler.
kiln_module(_runtime kiln_runtime runtime_module.cpp device_arrays.cpp job.cpp)
kiln_module(_compiler kiln_cli compiler_module.cpp manifest.cpp sharding.cpp tracing.cpp training.cpp)
target_link_libraries(_compiler PRIVATE kiln_trace kiln_train)
target_compile_definitions(_runtime PRIVATE KILN_VERSION="${PROJECT_VERSION}")

# The build folder holds a package that works, with links to the sources.
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS kiln/*.py kiln/*.pyi kiln/py.typed)
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
foreach(name kiln-hdf5 libkiln_blas.so libkiln_cublaslt.so)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${name} ${package}/${name} SYMBOLIC)
endforeach()
install(FILES ${files} DESTINATION kiln COMPONENT python)

# torch.compile finds its backends among installed distributions, so the build folder poses as one.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/pyproject.toml)
file(STRINGS ${PROJECT_SOURCE_DIR}/pyproject.toml backend REGEX "^kiln = .*:backend")
string(REPLACE "\"" "" backend "${backend}")
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/tensorkiln_build.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: tensorkiln-build\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\n${backend}\n")
