find_package(nlohmann_json REQUIRED)

kiln_layer(quantize USES driver passes reference verify)
target_link_libraries(kiln_quantize PRIVATE nlohmann_json::nlohmann_json)
# It runs once, and its header takes long to optimise.
set_source_files_properties(recipe.cpp PROPERTIES COMPILE_OPTIONS -O0)
