kiln_layer(target USES support)
