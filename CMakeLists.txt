cmake_minimum_required(VERSION 3.18)
project(waystation VERSION 0.1.0 LANGUAGES C)

option(WAYSTATION_TESTS "Build the unit tests" OFF)
option(WAYSTATION_FUZZ "Build the fuzzers with libFuzzer, which needs clang" OFF)
option(WAYSTATION_WERROR "Treat warnings as errors" OFF)
set(WAYSTATION_SANITIZE "" CACHE STRING "Sanitizers, as in address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(src)
add_compile_definitions(_GNU_SOURCE WAYSTATION_VERSION="${PROJECT_VERSION}")
# Registers and device memory are read under many types, and a kernel's arithmetic must round
# exactly as it is written.
add_compile_options(-O2 -g1 -Wall -Wextra -Wshadow -fno-strict-aliasing -ffp-contract=off
                    -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-march=x86-64-v2)
endif()
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  add_compile_options(-Wno-bitwise-conditional-parentheses -Wno-missing-field-initializers)
endif()
if(WAYSTATION_WERROR)
  add_compile_options(-Werror)
endif()
if(WAYSTATION_SANITIZE)
  add_compile_options(-O1 -fsanitize=${WAYSTATION_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${WAYSTATION_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libzstd liblz4 inih jansson libpcre2-8)
include(cmake/embed.cmake)
include(cmake/simd.cmake)

# The core is everything but the front doors: the command, the CUDA libraries and libwaystation.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(blas|cli|cuda|library)/")
set(simd_sources ${core_sources})
list(FILTER simd_sources INCLUDE REGEX "\\.simd\\.c$")
list(FILTER core_sources EXCLUDE REGEX "\\.simd\\.c$")
add_library(core STATIC ${core_sources})
add_simd_sources(core ${simd_sources})
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

file(GLOB descriptions CONFIGURE_DEPENDS gpus/*.ini)
embed_files(core builtin_gpus STEMS ${descriptions})

# A folder that builds more than its C files says how in a build.cmake.
file(GLOB_RECURSE parts CONFIGURE_DEPENDS src/*/build.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()

include(cmake/package.cmake)

if(WAYSTATION_TESTS)
  enable_testing()
  include(tests/unit/build.cmake)
  include(tests/e2e/races.cmake)
endif()

if(WAYSTATION_FUZZ OR WAYSTATION_TESTS)
  include(fuzz/build.cmake)
endif()
