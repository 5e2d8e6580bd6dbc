file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cpu STATIC ${sources})
target_link_libraries(cpu PUBLIC compute)

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)

function(add_kernels name isa)
  add_library(${name} OBJECT ${ARGN})
  target_compile_definitions(${name} PRIVATE ISA=${isa})
  target_compile_options(${name} PRIVATE ${${isa}_flags})
  if(PIXGAUGE_SANITIZE)
    # Following the variables of so many inlined calls would double the time to compile them.
    target_compile_options(${name} PRIVATE -g1 -fno-sanitize-address-use-after-scope)
  endif()
  target_sources(cpu PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

file(GLOB isa_sources CONFIGURE_DEPENDS isa/*.c)
foreach(isa ${instruction_sets})
  add_kernels(kernels_${isa} ${isa} ${isa_sources})
  foreach(type U8 S8 U16 S16 U32 S32 F32 F64)
    add_kernels(kernels_${isa}_${type} ${isa} typed/table.c)
    target_compile_definitions(kernels_${isa}_${type} PRIVATE TYPE=${type})
  endforeach()
endforeach()

# These produce sums that are rounded back to integers, or that are estimates anyway.
set_source_files_properties(isa/fft.c isa/correlate.c isa/rough_fft.c isa/screener.c isa/bounds.c
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
