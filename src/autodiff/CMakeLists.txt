kiln_layer(autodiff USES import ops passes reference)
