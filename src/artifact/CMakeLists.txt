kiln_layer(artifact USES support)
