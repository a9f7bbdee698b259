kiln_layer(artifact SMALL USES support)
