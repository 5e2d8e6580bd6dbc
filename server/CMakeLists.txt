pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(server STATIC ${sources})
target_link_libraries(server PUBLIC api cpu PkgConfig::HTTP)
target_compile_definitions(server PUBLIC PIXGAUGE_VERSION="${PROJECT_VERSION}")

add_executable(pixgauge main.c)
target_link_libraries(pixgauge PRIVATE server $<$<BOOL:${PIXGAUGE_CUDA}>:cuda>)
