kiln_layer(driver USES artifact import ops)
