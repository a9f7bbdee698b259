kiln_layer(plugins SMALL USES abi)
target_include_directories(kiln_plugins PUBLIC ${PROJECT_SOURCE_DIR}/include)
