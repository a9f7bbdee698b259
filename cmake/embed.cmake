# kiln_embed(<target> <name> <file>) gives the target `std::string_view kiln::embedded::<name>()`: the bytes of the file.
function(kiln_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
asm(".pushsection .rodata\n.balign 16\n.Lfirst: .incbin \"@file@\"\n.Llast:\n.popsection");
extern const char first[] asm(".Lfirst") __attribute__((visibility("hidden")));
extern const char last[] asm(".Llast") __attribute__((visibility("hidden")));
namespace kiln::embedded {
std::string_view @name@() { return {first, last}; }
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
endfunction()
