# The stand-in's code is part of libcuda.so.1, where its symbols have no version and so answer to
# any. The four libraries of cuBLAS's names hold only what differs between versions.
set(blas_dir ${CMAKE_CURRENT_LIST_DIR})
set(blas_generated_dir ${CMAKE_BINARY_DIR}/generated/blas)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${blas_dir}/loading/exports.txt)
file(STRINGS ${blas_dir}/loading/exports.txt blas_lines REGEX "^[^#]")
string(REGEX REPLACE "([^ ;]+)[ ;]*" "ENTRY_POINT(\\1)\n" blas_entry_points "${blas_lines}")
file(CONFIGURE OUTPUT ${blas_generated_dir}/entry_points.h CONTENT "${blas_entry_points}")

file(GLOB_RECURSE blas_sources CONFIGURE_DEPENDS ${blas_dir}/*.c)
list(REMOVE_ITEM blas_sources ${blas_dir}/loading/versions.c)
add_library(blas_objects OBJECT ${blas_sources})
target_include_directories(blas_objects PRIVATE ${CMAKE_BINARY_DIR}/generated)
set_source_files_properties(${blas_dir}/loading/dlopen.c PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all")
set_source_files_properties(${blas_dir}/answer/elements.c PROPERTIES
  COMPILE_OPTIONS "${SIMD_COMMON_FLAGS}")

set(blas_libraries)
foreach(name cublas cublasLt)
  foreach(major 12 13)
    set(map ${blas_generated_dir}/${name}${major}.map)
    file(CONFIGURE OUTPUT ${map} CONTENT "lib${name}.so.${major} { global: cublas*; local: *; };\n")
    add_library(${name}${major} SHARED ${blas_dir}/loading/versions.c)
    target_compile_definitions(${name}${major} PRIVATE MAJOR=${major})
    set_target_properties(${name}${major} PROPERTIES
      OUTPUT_NAME ${name}
      SUFFIX .so.${major}
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/waystation
      BUILD_WITH_INSTALL_RPATH ON
      INSTALL_RPATH $ORIGIN)
    target_link_options(${name}${major} PRIVATE
      "LINKER:--version-script=${map},-Bsymbolic,--no-as-needed")
    target_link_libraries(${name}${major} PRIVATE cuda)
    list(APPEND blas_libraries ${name}${major})
  endforeach()
endforeach()

file(GLOB blas_model_sources CONFIGURE_DEPENDS ${blas_dir}/model/*.c)
add_executable(fit_blas EXCLUDE_FROM_ALL measurements/blas/fit.c ${blas_dir}/job.c
               ${blas_model_sources})
target_link_libraries(fit_blas PRIVATE core)
