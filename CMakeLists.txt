cmake_minimum_required(VERSION 3.25)
project(kiln VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(KILN_COMPILER "Build the compiler, and not only the runtime" ON)
option(KILN_TESTS "Build the C++ tests" ON)
option(KILN_FUZZER "Build the fuzzer, which needs Clang" OFF)
option(KILN_PRECOMPILE "Precompile the standard headers, which needs Clang" OFF)
option(KILN_STATIC_LLVM "Link LLVM statically, as a wheel needs" OFF)

# For what is loaded only when needed: the back ends beside a binary, and NVRTC as pip installs it.
file(GLOB pip_cuda .venv/lib/python*/site-packages/nvidia/cu13/lib)
set(CMAKE_BUILD_RPATH $ORIGIN ${pip_cuda})
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cuda_nvrtc/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
include(cmake/precompile.cmake)
include(cmake/layers.cmake)
include(cmake/embed.cmake)
include(cmake/package.cmake)
kiln_precompile(standard FLAGS -fPIC HEADERS ${KILN_STANDARD_HEADERS})

# From the bottom up. A layer sees the headers of those that it names under USES, and no others.
foreach(layer support abi artifact device plugins routines runtime)
  add_subdirectory(src/${layer})
endforeach()
if(NOT KILN_COMPILER)
  return()
endif()
foreach(layer target ir ops reference hdf5 import trace passes autodiff train shard delegate
    analysis loop lower codegen driver embed verify profile tune quantize cli)
  add_subdirectory(src/${layer})
endforeach()

if(NOT SKBUILD)
  add_subdirectory(src/library)
endif()
add_subdirectory(backends)

# Outside a wheel's build, the package is built for the environment that `make setup` makes.
if(SKBUILD OR EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  add_subdirectory(python)
endif()

if(KILN_FUZZER)
  add_subdirectory(tests/fuzz)
endif()
if(KILN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
