kiln_layer(delegate USES ops passes plugins)
