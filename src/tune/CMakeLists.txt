find_package(nlohmann_json REQUIRED)

kiln_layer(tune USES driver runtime verify)
target_link_libraries(kiln_tune PRIVATE nlohmann_json::nlohmann_json)
# It runs once, and its header takes long to optimise.
set_source_files_properties(records.cpp PROPERTIES COMPILE_OPTIONS -O0)
