pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(REDIS REQUIRED IMPORTED_TARGET hiredis)

file(GLOB sources CONFIGURE_DEPENDS *.c store/*.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC api cpu PkgConfig::HTTP PkgConfig::REDIS)
target_compile_definitions(server PUBLIC PIXGAUGE_VERSION="${PROJECT_VERSION}")

# The assembler reads these files, unseen by the compiler and by ccache. Their digest in the source
# makes both see a change.
file(GLOB assets CONFIGURE_DEPENDS page/* ../api/openapi.yaml ../samples/*.png)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  file(SHA1 ${asset} digest)
  string(SHA1 digests "${digests}${digest}")
endforeach()
set_source_files_properties(assets.c PROPERTIES COMPILE_DEFINITIONS
  "SOURCE_DIRECTORY=\"${PROJECT_SOURCE_DIR}\";ASSET_DIGEST=\"${digests}\"")

add_executable(pixgauge main.c)
target_link_libraries(pixgauge PRIVATE server $<$<BOOL:${PIXGAUGE_CUDA}>:cuda>)
