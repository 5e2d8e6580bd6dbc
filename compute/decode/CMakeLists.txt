pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libpng libdeflate libexif)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(decode STATIC ${sources})
target_link_libraries(decode PUBLIC base PRIVATE PkgConfig::CODECS)
