#include "cuda/jpeg.h"

#include <nvjpeg.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "compute/decode/decode.h"

// The lanes share these. One batch in the engines and one behind it keep them busy; more contend.
enum { STATION_COUNT = 2 };

struct station {
    pthread_mutex_t lock;
    nvjpegJpegState_t state; // It takes time and memory, so it is made for the first JPEG.
    cudaStream_t stream;     // Of high priority, so that no lane holds a station while it queues.
};

struct jpeg_decoder {
    nvjpegHandle_t library;
    struct station stations[STATION_COUNT];
    atomic_uint turn;
};

// The decoder never calls the allocators that nvJPEG can be given, so no pool counts its memory.
void jpeg_open(struct cuda_backend *gpu) {
    struct jpeg_decoder *decoder = calloc(1, sizeof *decoder);
    // Without the flag chroma is repeated, and coloured edges differ from libjpeg's by 100 levels.
    if (decoder && nvjpegCreateEx(NVJPEG_BACKEND_HARDWARE, NULL, NULL,
                                  NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION,
                                  &decoder->library) == NVJPEG_STATUS_SUCCESS) {
        unsigned units = 0, cores = 0;
        nvjpegGetHardwareDecoderInfo(decoder->library, &units, &cores);
        for (size_t index = 0; index < STATION_COUNT; index++)
            pthread_mutex_init(&decoder->stations[index].lock, NULL);
        gpu->backend.jpeg_engines = GREATER(units * cores, 1);
        gpu->jpeg = decoder;
    } else {
        free(decoder);
    }
    cudaGetLastError();
}

void jpeg_close(struct cuda_backend *gpu) {
    if (!gpu->jpeg)
        return;
    cuda_use_device(gpu->device);
    for (size_t index = 0; index < STATION_COUNT; index++) {
        struct station *station = &gpu->jpeg->stations[index];
        if (station->state)
            nvjpegJpegStateDestroy(station->state);
        if (station->stream)
            cudaStreamDestroy(station->stream);
        pthread_mutex_destroy(&station->lock);
    }
    nvjpegDestroy(gpu->jpeg->library);
    free(gpu->jpeg);
}

static bool open_station(struct station *station, nvjpegHandle_t library) {
    int lowest = 0, highest = 0;
    cudaStream_t stream;
    nvjpegJpegState_t state;
    if (!station->stream && cudaDeviceGetStreamPriorityRange(&lowest, &highest) == cudaSuccess &&
        cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest) == cudaSuccess)
        station->stream = stream;
    if (station->stream && !station->state &&
        nvjpegJpegStateCreate(library, &state) == NVJPEG_STATUS_SUCCESS)
        station->state = state;
    return station->state;
}

// False with no error in the lane if nvJPEG refuses a file or has no memory.
static bool decode_on_card(struct cuda_lane *lane, const uint8_t **files, const size_t *sizes,
                           nvjpegImage_t *outputs, int count, nvjpegOutputFormat_t format) {
    nvjpegHandle_t library = lane->gpu->jpeg->library;
    struct station *station = &lane->gpu->jpeg->stations[lane->gpu->jpeg->turn++ % STATION_COUNT];
    pthread_mutex_lock(&station->lock);
    bool is_taken = open_station(station, library) &&
                    nvjpegDecodeBatchedInitialize(library, station->state, count, 1, format) ==
                        NVJPEG_STATUS_SUCCESS &&
                    nvjpegDecodeBatched(library, station->state, files, sizes, outputs,
                                        station->stream) == NVJPEG_STATUS_SUCCESS;
    cudaGetLastError();
    // The state's buffers are in use until then, even after a refusal.
    cudaError_t status = station->stream ? cudaStreamSynchronize(station->stream) : cudaSuccess;
    pthread_mutex_unlock(&station->lock);
    return lane_check(lane, status) && is_taken;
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

    // Of several cards, this one may have no decoder.
    nvjpegOutputFormat_t format = channels == 1 ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_RGBI;
    if (lane->gpu->jpeg && decode_on_card(lane, files, sizes, outputs, taken, format))
        return true;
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
