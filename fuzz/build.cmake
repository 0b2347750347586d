# Each fuzz_*.c is a libFuzzer program. They need clang, and WAYSTATION_SANITIZE to be of much use.
target_compile_options(core PRIVATE -fsanitize=fuzzer-no-link)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
add_custom_target(fuzzers)
foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fuzz)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE core)
  add_dependencies(fuzzers ${name})
endforeach()

# No parser executes a kernel, and the lanes' arithmetic takes longest to compile.
foreach(level IN LISTS SIMD_LEVELS)
  target_compile_options(core_${level} PRIVATE -O0 -fno-sanitize=all)
endforeach()
