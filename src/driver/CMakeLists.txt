kiln_layer(driver USES artifact delegate device import ops passes reference shard lower codegen)
