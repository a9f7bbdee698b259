kiln_layer(support SMALL)
target_link_libraries(kiln_support PUBLIC ${CMAKE_DL_LIBS})
