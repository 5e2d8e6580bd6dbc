#include "cuda/jpeg.h"

#include <nvjpeg.h>

#include "compute/decode/decode.h"

void jpeg_open(struct cuda_backend *gpu) {
    // Without the flag chroma is repeated, and coloured edges differ from libjpeg's by 100 levels.
    gpu->backend.decodes_jpeg = nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, NULL, NULL,
                                               NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION,
                                               &gpu->jpeg_library) == NVJPEG_STATUS_SUCCESS;
    cudaGetLastError();
}

void jpeg_close(struct cuda_backend *gpu) {
    if (gpu->backend.decodes_jpeg)
        nvjpegDestroy(gpu->jpeg_library);
}

void jpeg_close_lane(struct cuda_lane *lane) {
    if (lane->jpeg_state)
        nvjpegJpegStateDestroy(lane->jpeg_state);
}

// A state takes time and memory, so a lane has one only from its first JPEG on.
static bool open_state(struct cuda_lane *lane) {
    nvjpegJpegState_t state;
    if (!lane->jpeg_state && lane->gpu->backend.decodes_jpeg &&
        nvjpegJpegStateCreate(lane->gpu->jpeg_library, &state) == NVJPEG_STATUS_SUCCESS)
        lane->jpeg_state = state;
    return lane->jpeg_state;
}

static bool decode_on_host(struct cuda_lane *lane, const struct jpeg_task *task) {
    struct decode_options options = {lane->gpu->backend.host_pool, MAX_PIXELS_CEILING,
                                     .keep_stored_orientation = true};
    struct image image;
    if (!decode_image(task->image->jpeg, task->image->jpeg_size, &options, &image,
                      &lane->lane.error))
        return false;
    lane_check(lane, cudaMemcpyAsync(task->pixels, image.origin, image_bytes(&image),
                                     cudaMemcpyHostToDevice, lane->stream));
    bool done = lane_wait(lane);
    image_release(&image);
    return done;
}

// One of nvJPEG's batches has one output format, so this takes the tasks with that many channels.
static bool decode_alike(struct cuda_lane *lane, const struct jpeg_task *tasks, size_t count,
                         uint32_t channels) {
    const uint8_t **files = ARENA_NEW(&lane->lane.host, const uint8_t *, count);
    size_t *sizes = ARENA_NEW(&lane->lane.host, size_t, count);
    nvjpegImage_t *outputs = ARENA_NEW(&lane->lane.host, nvjpegImage_t, count);
    if (lane->lane.error.code)
        return false;
    int taken = 0;
    for (const struct jpeg_task *task = tasks; task < tasks + count; task++) {
        if (task->image->channels != channels)
            continue;
        files[taken] = task->image->jpeg;
        sizes[taken] = task->image->jpeg_size;
        outputs[taken++] = (nvjpegImage_t){{task->pixels}, {task->row_bytes}};
    }
    if (!taken)
        return true;

    nvjpegHandle_t library = lane->gpu->jpeg_library;
    nvjpegOutputFormat_t format = channels == 1 ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_RGBI;
    if (open_state(lane) &&
        nvjpegDecodeBatchedInitialize(library, lane->jpeg_state, taken, 1, format) ==
            NVJPEG_STATUS_SUCCESS &&
        nvjpegDecodeBatched(library, lane->jpeg_state, files, sizes, outputs, lane->stream) ==
            NVJPEG_STATUS_SUCCESS)
        return lane_wait(lane); // The state's buffers are in use until then.

    // It refuses a file or has no memory, or of several cards this one has no decoder.
    cudaGetLastError();
    for (const struct jpeg_task *task = tasks; task < tasks + count; task++)
        if (task->image->channels == channels &&
            !(lane_proceed(&lane->lane) && decode_on_host(lane, task)))
            return false;
    return true;
}

bool cuda_jpegs(struct lane *lane, const struct jpeg_task *tasks, size_t count) {
    return decode_alike(cuda_lane_of(lane), tasks, count, 1) &&
           decode_alike(cuda_lane_of(lane), tasks, count, 3);
}
