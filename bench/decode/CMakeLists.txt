add_executable(bench_decode decode.c ../../tests/decode/png_files.c ../../tests/decode/bytes.c)
target_link_libraries(bench_decode PRIVATE decode PkgConfig::CODECS)
