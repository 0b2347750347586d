# Each policy_NAME.h defines l2_policy_NAME, which `l2.policy = NAME` then chooses.
file(GLOB policy_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}
     ${CMAKE_CURRENT_LIST_DIR}/policy_*.h)
list(TRANSFORM policy_files REPLACE "^(.+)$" "#include \"path/\\1\"\n" OUTPUT_VARIABLE includes)
list(JOIN includes "" includes)
list(TRANSFORM policy_files REPLACE "^policy_(.*)\\.h$" "X(\\1)")
list(JOIN policy_files " " policies)
file(CONFIGURE OUTPUT generated/l2_policies.h CONTENT "#define L2_POLICIES(X) ${policies}\n")
file(CONFIGURE OUTPUT generated/l2_policy_code.h CONTENT "#include \"l2_policies.h\"\n${includes}")
foreach(level IN LISTS SIMD_LEVELS)
  target_include_directories(core_${level} PRIVATE ${CMAKE_BINARY_DIR}/generated)
endforeach()
target_include_directories(core PRIVATE ${CMAKE_BINARY_DIR}/generated)
