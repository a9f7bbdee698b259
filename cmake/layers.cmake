# kiln_layer(<name> [SMALL] [USES <layer>...]) makes the library kiln_<name> from the sources under src/<name>.
# SMALL is for the runtime's layers, which programs embed.
#
# Each layer exports an include folder that holds nothing but a link to its own sources, so an include that points
# the wrong way does not build.
function(kiln_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "SMALL" "" "USES")
  set(exported ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${exported})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${exported}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(sources)
    add_library(kiln_${name} STATIC ${sources})
    if(layer_SMALL)
      target_compile_options(kiln_${name} PRIVATE -Os -ffunction-sections -fdata-sections)
    else()
      kiln_use_precompiled(standard kiln_${name} ${sources})
    endif()
    set(scope PUBLIC)
  else()
    add_library(kiln_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  list(TRANSFORM layer_USES PREPEND kiln_)
  target_include_directories(kiln_${name} ${scope} ${exported})
  target_link_libraries(kiln_${name} ${scope} ${layer_USES})
  set_property(GLOBAL APPEND PROPERTY KILN_LAYERS kiln_${name})
endfunction()
