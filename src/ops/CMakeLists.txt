kiln_layer(ops USES ir)
