file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(base STATIC ${base_sources} sample.c)
target_link_libraries(base PUBLIC Threads::Threads m)

add_subdirectory(decode)

file(GLOB sources CONFIGURE_DEPENDS rules/*.c ops/*.c match/*.c)
add_library(compute STATIC batch.c planes.c residents.c survey.c ${sources})
target_link_libraries(compute PUBLIC base)

add_subdirectory(cpu)
