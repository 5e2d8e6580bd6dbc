pkg_check_modules(API REQUIRED IMPORTED_TARGET libcjson libpng nettle)

file(GLOB sources CONFIGURE_DEPENDS *.c ops/*.c)
add_library(api STATIC ${sources})
target_link_libraries(api PUBLIC compute decode PkgConfig::API)
