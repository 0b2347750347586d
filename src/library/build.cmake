# libwaystation.so, which exports only what include/waystation.h declares.
file(GLOB library_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(library_objects OBJECT ${library_sources})
target_include_directories(library_objects PUBLIC include)
target_link_libraries(library_objects PUBLIC core)

add_library(library SHARED)
target_link_libraries(library PRIVATE library_objects)
target_link_options(library PRIVATE "LINKER:--as-needed,--gc-sections,--exclude-libs,ALL")
target_include_directories(library INTERFACE $<INSTALL_INTERFACE:include>)
set_target_properties(library PROPERTIES
  OUTPUT_NAME waystation
  EXPORT_NAME waystation
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
add_dependencies(waystation library)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(generated/waystation-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
configure_file(packaging/waystation.pc.in generated/waystation.pc @ONLY)
install(TARGETS library EXPORT waystation LIBRARY DESTINATION lib)
install(EXPORT waystation NAMESPACE waystation:: FILE waystation-config.cmake
        DESTINATION lib/cmake/waystation)
install(FILES ${CMAKE_BINARY_DIR}/generated/waystation-config-version.cmake
        DESTINATION lib/cmake/waystation)
install(FILES ${CMAKE_BINARY_DIR}/generated/waystation.pc DESTINATION lib/pkgconfig)
install(FILES include/waystation.h DESTINATION include)
