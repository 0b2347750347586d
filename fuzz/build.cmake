# Each fuzz_NAME.c feeds one parser, and seeds/NAME holds inputs for it. With WAYSTATION_FUZZ it is
# a libFuzzer program. Otherwise seeded.c drives it, as a test that any compiler can build.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
add_custom_target(fuzzers)

if(WAYSTATION_FUZZ)
  target_compile_options(core PRIVATE -fsanitize=fuzzer-no-link)
  # No parser executes a kernel, and the lanes' arithmetic takes longest to compile.
  foreach(level IN LISTS SIMD_LEVELS)
    target_compile_options(core_${level} PRIVATE -O0 -fno-sanitize=all)
  endforeach()
  add_library(fuzz_driver OBJECT fuzz/guided.c fuzz/mutate.c)
  target_link_options(fuzz_driver INTERFACE -fsanitize=fuzzer)
else()
  add_library(fuzz_driver OBJECT fuzz/seeded.c fuzz/mutate.c)
  add_dependencies(unit_tests fuzzers)
endif()

foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fuzz)
  target_link_libraries(${name} PRIVATE fuzz_driver core)
  add_dependencies(fuzzers ${name})
  if(NOT WAYSTATION_FUZZ)
    string(REPLACE fuzz_ ${PROJECT_SOURCE_DIR}/fuzz/seeds/ seeds ${name})
    add_test(NAME ${name} COMMAND ${name} ${seeds})
  endif()
endforeach()
