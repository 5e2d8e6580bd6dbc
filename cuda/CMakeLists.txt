find_package(CUDAToolkit REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cu match/*.cu)
list(FILTER sources EXCLUDE REGEX "/jpeg\\.c$")
add_library(cuda STATIC ${sources})
set_target_properties(cuda PROPERTIES CUDA_STANDARD 17)
target_compile_definitions(cuda PUBLIC PIXGAUGE_CUDA)
target_compile_options(cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--threads=0;-Xcompiler=-Wall,-ffp-contract=off>")
# Linked statically, the runtime lets one binary start with or without a driver.
target_link_libraries(cuda PUBLIC compute CUDA::cudart_static)

set(NVJPEG_NAME libnvjpeg.so.${CUDAToolkit_VERSION_MAJOR} CACHE INTERNAL "")
find_path(NVJPEG_INCLUDE nvjpeg.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NVJPEG_LIBRARY ${NVJPEG_NAME} HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NVJPEG_INCLUDE AND NVJPEG_LIBRARY)
  set(has_nvjpeg ON)
endif()
option(PIXGAUGE_NVJPEG "Use the GPU's JPEG decoder for jpeg=fast" ${has_nvjpeg})
if(PIXGAUGE_NVJPEG)
  target_sources(cuda PRIVATE jpeg.c)
  set_source_files_properties(jpeg.c backend.c lane.c PROPERTIES COMPILE_DEFINITIONS PIXGAUGE_NVJPEG)
  set_source_files_properties(jpeg.c PROPERTIES COMPILE_OPTIONS "-idirafter;${NVJPEG_INCLUDE}")
  target_link_libraries(cuda PRIVATE decode ${NVJPEG_LIBRARY})
  # CMake assumes that the loader knows the toolkit's folder, which it need not.
  cmake_path(GET NVJPEG_LIBRARY PARENT_PATH folder)
  set(CMAKE_BUILD_RPATH ${CMAKE_BUILD_RPATH} ${folder} PARENT_SCOPE)
endif()
