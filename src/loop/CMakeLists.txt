kiln_layer(loop USES abi ir)
