kiln_layer(passes USES ops reference target)
