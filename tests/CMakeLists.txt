find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
get_property(layers GLOBAL PROPERTY KILN_LAYERS)
add_executable(kiln_tests ${sources})
target_include_directories(kiln_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kiln_tests PRIVATE ${layers} GTest::gmock_main)
# Test bodies run once: optimising them only slows the build.
target_compile_options(kiln_tests PRIVATE -O0)
kiln_precompile(testing FLAGS -O0 -fPIE -DGTEST_HAS_PTHREAD=1 HEADERS ${KILN_STANDARD_HEADERS} gmock/gmock.h)
kiln_use_precompiled(testing kiln_tests ${sources})
add_test(NAME kiln_tests COMMAND kiln_tests)
