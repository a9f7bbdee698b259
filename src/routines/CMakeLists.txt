kiln_layer(routines USES abi)
