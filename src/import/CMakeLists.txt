kiln_layer(import USES ops)
