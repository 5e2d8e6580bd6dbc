# The libraries are instrumented through PIXGAUGE_SANITIZE: see the script `run`.
function(add_fuzzer name)
  add_executable(fuzz_${name} ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE decode)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

function(add_image_fuzzer name signature)
  add_fuzzer(${name} image.c)
  target_compile_definitions(fuzz_${name} PRIVATE SIGNATURE="${signature}")
endfunction()

add_image_fuzzer(npy "\\223NUMPY")
add_image_fuzzer(bmp BM)
add_image_fuzzer(pnm P)
add_image_fuzzer(tiff II)
add_image_fuzzer(jpeg "\\377")

add_fuzzer(png png.c ../decode/png_files.c ../decode/bytes.c)
target_link_libraries(fuzz_png PRIVATE PkgConfig::CODECS)
add_fuzzer(jpeg_blocks jpeg_blocks.c ../decode/jpeg_coefficients.c ../decode/bytes.c)
target_link_libraries(fuzz_jpeg_blocks PRIVATE PkgConfig::CODECS)
add_fuzzer(jpeg_scan jpeg_scan.c)
target_link_libraries(fuzz_jpeg_scan PRIVATE PkgConfig::CODECS)

# Linking the whole server would build every CPU kernel under the sanitizers.
pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)
foreach(name multipart parameters)
  add_fuzzer(${name} ${name}.c ../../server/body.c ../../server/multipart.c)
  target_link_libraries(fuzz_${name} PRIVATE api PkgConfig::HTTP)
endforeach()
