kiln_layer(driver USES artifact import ops passes reference lower codegen)
