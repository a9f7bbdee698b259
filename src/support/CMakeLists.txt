kiln_layer(support)
