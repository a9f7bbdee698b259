kiln_layer(plugins USES abi)
target_include_directories(kiln_plugins PUBLIC ${PROJECT_SOURCE_DIR}/include)
