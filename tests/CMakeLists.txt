pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

add_subdirectory(unit)
add_subdirectory(decode)
