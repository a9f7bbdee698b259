kiln_layer(runtime SMALL USES abi artifact device routines)
target_include_directories(kiln_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)

add_library(kiln_terminate OBJECT terminate.cc)

# It needs only the C library.
add_library(kiln_runtime_shared SHARED $<TARGET_OBJECTS:kiln_runtime>)
target_link_libraries(kiln_runtime_shared PRIVATE kiln_terminate kiln_artifact kiln_device kiln_routines)
target_link_options(kiln_runtime_shared PRIVATE -static-libstdc++ -static-libgcc $<$<CXX_COMPILER_ID:Clang>:-fuse-ld=lld -Wl,--icf=all>)
kiln_c_library(runtime kiln_runtime_shared "Runs models that Kiln has compiled" "")

# The same as one relocatable object, for `--emit c-lib`.
add_library(kiln_unwinding OBJECT unwinding.cc)
set(header ${PROJECT_SOURCE_DIR}/include/kiln.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "kiln_[a-z_]+\\(" roots "${declarations}")
list(REMOVE_ITEM roots "kiln_compile(")
list(TRANSFORM roots REPLACE "(.*)\\(" "-Wl,-u,\\1")
set(layers kiln_runtime kiln_device kiln_routines kiln_plugins kiln_artifact kiln_support)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
set(KILN_RUNTIME_OBJECT ${PROJECT_BINARY_DIR}/kiln_runtime.o)
set(KILN_RUNTIME_OBJECT ${KILN_RUNTIME_OBJECT} PARENT_SCOPE)
add_custom_command(OUTPUT ${KILN_RUNTIME_OBJECT} DEPENDS ${layers} kiln_terminate kiln_unwinding VERBATIM
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -fuse-ld=bfd -o ${KILN_RUNTIME_OBJECT} ${roots}
    $<TARGET_OBJECTS:kiln_terminate> $<TARGET_OBJECTS:kiln_unwinding> -Wl,--wrap=_Unwind_Find_FDE ${archives}
    -Wl,--gc-sections,--force-group-allocation,--strip-debug,-z,noexecstack -l:libstdc++.a -lgcc_eh -lgcc)
add_custom_target(kiln_runtime_object DEPENDS ${KILN_RUNTIME_OBJECT})
