kiln_layer(analysis USES ops passes)
