file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(waystation ${cli_sources})
target_link_libraries(waystation PRIVATE core)
target_link_options(waystation PRIVATE -no-pie "LINKER:--unresolved-symbols=ignore-all")
