pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

add_subdirectory(unit)
add_subdirectory(decode)
add_subdirectory(faults)

option(PIXGAUGE_FUZZ "Build the libFuzzer targets (needs clang; tests/fuzz/run sets it)" OFF)
if(PIXGAUGE_FUZZ)
  add_subdirectory(fuzz)
endif()
