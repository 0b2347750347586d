cmake_minimum_required(VERSION 3.18)
project(policies LANGUAGES C)

find_package(waystation 0.1 REQUIRED)
add_executable(policies policies.c)
target_link_libraries(policies PRIVATE waystation::waystation)
