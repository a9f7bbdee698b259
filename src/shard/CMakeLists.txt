kiln_layer(shard USES ops passes reference)
# A search spends its time in one loop here.
set_source_files_properties(elimination.cpp PROPERTIES COMPILE_OPTIONS -O2)
