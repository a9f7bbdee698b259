kiln_layer(profile USES codegen runtime)
