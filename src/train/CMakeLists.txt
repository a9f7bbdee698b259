kiln_layer(train USES autodiff)
