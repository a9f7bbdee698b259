kiln_layer(driver USES artifact import ops passes reference shard lower codegen)
