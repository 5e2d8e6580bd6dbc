pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL
  libpng libdeflate libjpeg libtiff-4>=4.5 libwebp libwebpdemux libexif)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(decode STATIC ${sources})
target_link_libraries(decode PUBLIC base PRIVATE PkgConfig::CODECS)
