add_library(decode_checks STATIC bytes.c checks.c jpeg_coefficients.c jpeg_files.c png_files.c)
target_link_libraries(decode_checks PUBLIC decode PkgConfig::CODECS PkgConfig::CUNIT)

foreach(name bmp formats jpeg jpeg_blocks jpeg_left npy png pnm raw tiff webp)
  add_executable(test_decode_${name} ${name}.c)
  target_link_libraries(test_decode_${name} PRIVATE decode_checks)
  add_test(NAME decode_${name} COMMAND test_decode_${name})
endforeach()
target_link_libraries(test_decode_jpeg_left PRIVATE cpu)
