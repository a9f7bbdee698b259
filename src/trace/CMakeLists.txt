kiln_layer(trace USES import ops reference)
