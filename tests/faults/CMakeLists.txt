function(add_faulty_daemon name)
  add_executable(${name} ${ARGN} device.c heap.c)
  target_link_libraries(${name} PRIVATE server)
  target_link_options(${name} PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
endfunction()

add_faulty_daemon(pixgauge_faulty)

# The same under ThreadSanitizer. The code that shares data between requests is compiled again, and
# the linker takes that before the libraries' copies. The kernels would take long to build.
if(NOT PIXGAUGE_SANITIZE)
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE shared CONFIGURE_DEPENDS ${root}/server/*.c ${root}/api/*.c ${root}/compute/base/*.c)
  file(GLOB batches CONFIGURE_DEPENDS ${root}/compute/*.c ${root}/compute/cpu/*.c)
  list(FILTER shared EXCLUDE REGEX "/(main|assets)\\.c$")
  add_faulty_daemon(pixgauge_races EXCLUDE_FROM_ALL ${shared} ${batches})
  target_compile_options(pixgauge_races PRIVATE -fsanitize=thread -O1 -g)
  target_link_options(pixgauge_races PRIVATE -fsanitize=thread)
  set_target_properties(pixgauge_races PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
