kiln_layer(lower USES ops loop target abi)
