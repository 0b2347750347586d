# The preloaded libraries. libcuda.so.1 holds all the code, and exports the runtime's entry points
# too, under the symbol versions of both runtimes. The two libcudart libraries are empty: they
# only satisfy whoever asks for those files and versions.
set(cuda_source_dir ${CMAKE_CURRENT_LIST_DIR})
set(cuda_generated_dir ${CMAKE_BINARY_DIR}/generated/cuda)
set(WAYSTATION_LIBRARY_DIR ${CMAKE_BINARY_DIR}/lib/waystation)
include(${cuda_source_dir}/interpose/exports/generate.cmake)

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS ${cuda_source_dir}/*.c)
add_library(cuda SHARED ${cuda_sources})
file(GLOB device_runtime_texts CONFIGURE_DEPENDS ${cuda_source_dir}/streams/ptx/*.ptx)
embed_files(cuda device_runtime_texts ${device_runtime_texts})
target_include_directories(cuda PRIVATE ${CMAKE_BINARY_DIR}/generated)
set_target_properties(cuda PROPERTIES
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${WAYSTATION_LIBRARY_DIR}
  LINK_DEPENDS "${cuda_generated_dir}/libcuda.map;${cuda_generated_dir}/aliases.ld")
target_link_options(cuda PRIVATE -static-libgcc
  "LINKER:--version-script=${cuda_generated_dir}/libcuda.map"
  "LINKER:-Bsymbolic,--as-needed,--gc-sections,--exclude-libs,ALL,-z,nodelete")
target_link_libraries(cuda PRIVATE blas_objects core ${CMAKE_DL_LIBS} ${cuda_generated_dir}/aliases.ld)

# A shared library that ours loaded would take the place of the program's own copy, which may be
# newer. So these are linked in wherever their archives allow it.
include(CheckCSourceCompiles)
function(link_privately archive symbol)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,-u,${symbol} -Wl,--exclude-libs,ALL -Wl,-z,text)
  set(CMAKE_REQUIRED_LIBRARIES ${archive})
  check_c_source_compiles("int main(void) { return 0; }" ARCHIVE_HAS_${symbol})
  if(ARCHIVE_HAS_${symbol})
    target_link_libraries(cuda PRIVATE ${archive})
  endif()
endfunction()
link_privately(-l:libzstd.a ZSTD_decompress)
link_privately(-l:liblz4.a LZ4_decompress_safe)
link_privately(-l:libinih.a ini_parse_string)
link_privately(-l:libpcre2-8.a pcre2_compile_8)

# GCC's libbacktrace finds the line that made an allocation. Without it, allocations are numbered.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libbacktrace.a
                OUTPUT_VARIABLE backtrace_archive OUTPUT_STRIP_TRAILING_WHITESPACE)
get_filename_component(backtrace_dir "${backtrace_archive}" DIRECTORY)
link_privately(${backtrace_archive} backtrace_pcinfo)
if(ARCHIVE_HAS_backtrace_pcinfo AND EXISTS ${backtrace_dir}/include/backtrace.h)
  target_compile_definitions(cuda PRIVATE BACKTRACE_HEADER="${backtrace_dir}/include/backtrace.h")
endif()

add_custom_target(cuda_libraries ALL)
add_dependencies(cuda_libraries ${blas_libraries})
add_dependencies(waystation cuda_libraries)
foreach(major 12 13)
  file(CONFIGURE OUTPUT ${cuda_generated_dir}/libcudart${major}.map
       CONTENT "libcudart.so.${major} { local: *; };\n")
  add_library(cudart${major} SHARED ${cuda_generated_dir}/empty.c)
  set_target_properties(cudart${major} PROPERTIES
    OUTPUT_NAME cudart
    SUFFIX .so.${major}
    LIBRARY_OUTPUT_DIRECTORY ${WAYSTATION_LIBRARY_DIR}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH $ORIGIN)
  target_link_options(cudart${major} PRIVATE
    "LINKER:--version-script=${cuda_generated_dir}/libcudart${major}.map,--no-as-needed")
  target_link_libraries(cudart${major} PRIVATE cuda)
  add_dependencies(cuda_libraries cudart${major})
endforeach()

file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${cuda_source_dir}
     ${cuda_source_dir}/python/*.py)
foreach(file IN LISTS python_files)
  configure_file(${cuda_source_dir}/${file} ${WAYSTATION_LIBRARY_DIR}/${file} COPYONLY)
endforeach()
