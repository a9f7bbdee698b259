kiln_layer(support)
target_link_libraries(kiln_support PUBLIC ${CMAKE_DL_LIBS})
