find_package(CUDAToolkit REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cu match/*.cu)
add_library(cuda STATIC ${sources})
set_target_properties(cuda PROPERTIES CUDA_STANDARD 17)
target_compile_definitions(cuda PUBLIC PIXGAUGE_CUDA)
target_compile_options(cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--threads=0;-Xcompiler=-Wall,-ffp-contract=off>")
# Linked statically, the runtime lets one binary start with or without a driver.
target_link_libraries(cuda PUBLIC compute CUDA::cudart_static)
