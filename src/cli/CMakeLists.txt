find_package(CLI11 REQUIRED)
find_package(libzip REQUIRED)
find_package(nlohmann_json REQUIRED)

kiln_layer(cli USES analysis autodiff driver embed profile quantize reference runtime tune verify)
target_link_libraries(kiln_cli PRIVATE CLI11::CLI11 libzip::zip nlohmann_json::nlohmann_json)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_DEFINITIONS KILN_VERSION="${PROJECT_VERSION}")
# These two run once, and their headers take long to optimise.
set_source_files_properties(arguments.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(part html css js)
  kiln_embed(kiln_cli page_${part} page/page.${part})
endforeach()

# The Python package and the tests link the layer too, and have a main of their own.
get_target_property(sources kiln_cli SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_property(TARGET kiln_cli PROPERTY SOURCES ${sources})
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "")  # the precompiled headers are for libraries

# A wheel's command is kiln.__main__, so that it holds one copy of LLVM.
if(NOT SKBUILD)
  add_executable(kiln main.cpp)
  target_link_libraries(kiln PRIVATE kiln_cli)
  set_target_properties(kiln PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
