kiln_layer(import USES ops plugins)
add_dependencies(kiln_import kiln-hdf5)

# Text files need the full runtime, which keeps a registry of schemas. Ours are in packages of their own, so they cannot
# clash with those of a framework in the same process.
find_package(Protobuf REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
protobuf_generate(TARGET kiln_import PROTOS onnx/schema.proto PROTOC_OUT_DIR ${generated})
protobuf_generate(TARGET kiln_import PROTOS paddle/schema.proto PROTOC_OUT_DIR ${generated})
protobuf_generate(TARGET kiln_import PROTOS tensorflow/schema.proto PROTOC_OUT_DIR ${generated})
target_include_directories(kiln_import SYSTEM PRIVATE ${generated})
target_link_libraries(kiln_import PRIVATE protobuf::libprotobuf)

# No code is generated from these. NAME.proto becomes kNameProto, the bytes of its descriptor.
foreach(schema caffe/Weights caffe2/Net coreml/Model oneflow/Job)
  string(TOLOWER ${schema}.proto file)
  cmake_path(GET schema FILENAME name)
  execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} -o ${generated}/descriptor ${file}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${generated}/descriptor bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${generated}/${file}.h CONTENT "constexpr unsigned char k${name}Proto[] = {${bytes}};\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()

find_package(libzip REQUIRED)
find_package(nlohmann_json REQUIRED)
target_link_libraries(kiln_import PRIVATE libzip::zip nlohmann_json::nlohmann_json)

# Only the headers of FlatBuffers are used. Its parsing of numbers in the C locale would need the library.
find_program(FLATC flatc REQUIRED)
add_custom_command(
  OUTPUT ${generated}/tflite/schema_generated.h
  COMMAND ${FLATC} --cpp --gen-all --scoped-enums --reflect-names -o ${generated}/tflite tflite/schema.fbs
  DEPENDS tflite/schema.fbs tflite/options.fbs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
target_sources(kiln_import PRIVATE ${generated}/tflite/schema_generated.h)
set_source_files_properties(tflite/options.cpp tflite/parse.cpp PROPERTIES COMPILE_DEFINITIONS
                                                                           FLATBUFFERS_LOCALE_INDEPENDENT=0)
