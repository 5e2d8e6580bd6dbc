// The card's hardware JPEG decoder, through nvJPEG. On other cards nvJPEG decodes with kernels,
// which is slower than libjpeg on a server's cores, so it is not used there.
#ifndef PIXGAUGE_CUDA_JPEG_H
#define PIXGAUGE_CUDA_JPEG_H

#include "cuda/lane.h"

#ifdef PIXGAUGE_NVJPEG

// Sets `jpeg_engines` if the current device has such a decoder.
void jpeg_open(struct cuda_backend *gpu);

// Close every lane first.
void jpeg_close(struct cuda_backend *gpu);

// Returns when the pixels are there. No work on the lane may still be using their memory.
bool cuda_jpegs(struct lane *lane, const struct jpeg_task *tasks, size_t count);

#else

#define jpeg_open(gpu) ((void)0)
#define jpeg_close(gpu) ((void)0)
#define cuda_jpegs NULL

#endif

#endif
