kiln_layer(codegen USES abi loop target)

find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
find_package(Threads REQUIRED)
if(KILN_STATIC_LLVM)
  llvm_map_components_to_libnames(llvm_libraries
    AArch64CodeGen AArch64Desc AArch64Info X86CodeGen X86Desc X86Info TransformUtils)
else()
  set(llvm_libraries LLVM)
endif()
target_include_directories(kiln_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(kiln_codegen PRIVATE ${llvm_libraries} Threads::Threads)
