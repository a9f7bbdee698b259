# Parsing the standard library is a third of a build. CMake's own precompiled headers hold the path of the checkout, so
# ccache could not share objects between clones. These are made of system headers alone, and are the same anywhere.
set(KILN_STANDARD_HEADERS algorithm array cmath compare cstdint functional map memory numeric optional ranges set span
  sstream string string_view tuple utility variant vector)

# kiln_precompile(<name> FLAGS <flag>... HEADERS <header>...) makes <name>.pch, for sources that have those flags.
function(kiln_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "FLAGS;HEADERS")
  if(NOT KILN_PRECOMPILE)
    return()
  endif()
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  list(TRANSFORM given_HEADERS PREPEND --include=)
  set(file ${PROJECT_BINARY_DIR}/${name}.pch)
  add_custom_command(OUTPUT ${file} DEPFILE ${file}.d
    COMMAND ${CMAKE_CXX_COMPILER} ${flags} ${given_FLAGS} -std=c++${CMAKE_CXX_STANDARD} -fpch-instantiate-templates
      -Xclang -fno-pch-timestamp ${given_HEADERS} -x c++-header /usr/include/features.h -MD -MF ${file}.d -o ${file})
  add_custom_target(${name}_pch DEPENDS ${file})
endfunction()

# kiln_use_precompiled(<name> <target> <source>...). A source that is later given options of its own does without.
function(kiln_use_precompiled name target)
  if(KILN_PRECOMPILE)
    set(file ${PROJECT_BINARY_DIR}/${name}.pch)
    add_dependencies(${target} ${name}_pch)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "-include-pch;${file}" OBJECT_DEPENDS ${file})
  endif()
endfunction()
