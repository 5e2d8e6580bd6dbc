# Asked for 3.25, Debian 12's CMake fails on a CUDA toolkit that has no nvToolsExt, as 13 has not.
cmake_minimum_required(VERSION 3.24...3.25)
project(pixgauge VERSION 0.1.0 DESCRIPTION "Exact image measurements over HTTP" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(CheckLanguage)
include(GNUInstallDirs)
if(NOT DEFINED PIXGAUGE_CUDA OR PIXGAUGE_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(has_cuda_toolkit ON)
endif()
option(PIXGAUGE_CUDA "Build the CUDA backend" ${has_cuda_toolkit})
option(PIXGAUGE_TESTS "Build the unit tests (needs CUnit)" OFF)
option(PIXGAUGE_BENCH "Build the benchmarks" OFF)
set(PIXGAUGE_SANITIZE "" CACHE STRING "Sanitizers for the host code, as in address,undefined")

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
# Fused multiply-add would round differently on each backend. No code reads errno or the
# floating-point flags after arithmetic, and saying so lets loops vectorise.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-fopenmp-simd>"
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla;-Wstrict-prototypes;-Wmissing-prototypes>")
if(PIXGAUGE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-fsanitize=${PIXGAUGE_SANITIZE};-fno-sanitize-recover=all;-g>")
  add_link_options(-fsanitize=${PIXGAUGE_SANITIZE})
endif()

add_subdirectory(compute)
if(PIXGAUGE_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120 CACHE STRING "GPU generations")
  enable_language(CUDA)
  add_subdirectory(cuda)
endif()
add_subdirectory(api)
add_subdirectory(server)
add_subdirectory(deploy)
if(PIXGAUGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PIXGAUGE_BENCH)
  add_subdirectory(bench)
endif()
