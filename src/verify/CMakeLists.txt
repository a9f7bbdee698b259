kiln_layer(verify USES driver reference runtime)
