# Each policy_NAME.c defines l2_policy_NAME, which `l2.policy = NAME` then chooses.
file(GLOB policy_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}
     ${CMAKE_CURRENT_LIST_DIR}/policy_*.c)
list(TRANSFORM policy_files REPLACE "^policy_(.*)\\.c$" "X(\\1)")
list(JOIN policy_files " " policies)
file(CONFIGURE OUTPUT generated/l2_policies.h CONTENT "#define L2_POLICIES(X) ${policies}\n")
target_include_directories(core PRIVATE ${CMAKE_BINARY_DIR}/generated)
