// JPEGs that are left for a GPU: which ones are, and that their planes are the right ones. A CPU
// lane stands in for the GPU's, with libjpeg as its decoder.
#include "compute/cpu/cpu.h"
#include "compute/planes.h"
#include "tests/decode/checks.h"
#include "tests/decode/jpeg_files.h"

static struct bytes file;

#define NOISE(...) write_jpeg(&file, (struct jpeg_recipe){.is_noise = true, .width = __VA_ARGS__})
#define JPEG(...) NOISE(333, 203, __VA_ARGS__)

static bool is_left(struct bytes bytes) {
    options.leave_jpeg = true;
    bool left = decode(bytes) && image.jpeg;
    options.leave_jpeg = false;
    return left;
}

static void ordinary_files_are_left(void) {
    for (int variant = 0; variant < 48; variant++) {
        int layout = variant % 4;
        JPEG((int[]){5, 85, 100}[variant / 16], layout ? JCS_YCbCr : JCS_GRAYSCALE,
             .across = 1 + (layout > 1), .down = 1 + (layout > 2),
             .restart_interval = variant & 4 ? 7 : 0, .is_optimized = variant & 8);
        size_t size = file.size;
        put_text(&file, "trailing bytes");
        CU_ASSERT(is_left(file) && image.jpeg_size == size && !image.storage.data);
        CU_ASSERT(decode(file) && !image.jpeg);
    }
}

static bool is_decoded_here(struct bytes bytes) {
    return !is_left(bytes) && !error.code && image.origin;
}

static void other_files_are_decoded(void) {
    CU_ASSERT(is_decoded_here(JPEG(75, JCS_YCbCr, .is_progressive = true)));
    CU_ASSERT(is_decoded_here(JPEG(75, JCS_YCbCr, .is_arithmetic = true)));
    CU_ASSERT(is_decoded_here(JPEG(75, JCS_YCbCr, .across = 4)));
    CU_ASSERT(is_decoded_here(JPEG(75, JCS_GRAYSCALE, .across = 2)));
    CU_ASSERT(is_decoded_here(JPEG(75, JCS_RGB)));
    CU_ASSERT(is_decoded_here(NOISE(255, 256, 75, JCS_YCbCr)));
}

// Their blocks are a few bits each and repeat, so a walk that starts out of step may stay so.
static void flat_files_are_left(void) {
    for (unsigned side = 256; side < 280; side++)
        CU_ASSERT(is_left(write_jpeg(
            &file, (struct jpeg_recipe){side, side, 75, side % 3 ? JCS_YCbCr : JCS_GRAYSCALE,
                                        .is_optimized = side % 2})));
}

static void damage_gets_the_same_verdict(void) {
    unsigned refused = 0, left = 0;
    for (int variant = 0; variant < 4; variant++) {
        JPEG(40, JCS_YCbCr, .across = 2, .down = 2, .restart_interval = variant & 1 ? 21 : 0,
             .is_optimized = variant & 2);
        for (int trial = 0; trial < 150; trial++) {
            struct bytes damaged = damage_jpeg(file, trial);
            left += is_left(damaged);
            enum error_code code = error.code;
            refused += !decode(damaged);
            CU_ASSERT(error.code == code);
            free(damaged.data);
        }
    }
    CU_ASSERT(refused > 100 && left > 100);
}

static size_t decoded_count;

static bool decode_with_libjpeg(struct lane *lane, const struct jpeg_task *tasks, size_t count) {
    struct decode_options stored = options;
    stored.keep_stored_orientation = true;
    for (const struct jpeg_task *task = tasks; task < tasks + count; task++) {
        struct image pixels;
        if (!decode_image(task->image->jpeg, task->image->jpeg_size, &stored, &pixels,
                          &lane->error))
            return false;
        CU_ASSERT(task->row_bytes == (size_t)pixels.y_step);
        memcpy(task->pixels, pixels.origin, image_bytes(&pixels));
        image_release(&pixels);
        decoded_count++;
    }
    return true;
}

static void check_planes(struct lane *lane, struct rectangle region) {
    struct image exact;
    CU_ASSERT_FATAL(decode_image(file.data, file.size, &options, &exact, &error));
    struct batch batch = {lane, .visitors = {.lane = lane, .arena = &lane->host}};
    uint32_t channels = image.channels;
    struct plane planes[3][2];
    for (uint32_t channel = 0; channel < channels; channel++)
        for (int side = 0; side < 2; side++)
            CU_ASSERT_FATAL(planes_extract(&batch, side ? &exact : &image, region, (int)channel,
                                           (struct padding){0}, &planes[channel][side]));
    decoded_count = 0;
    CU_ASSERT_FATAL(planes_ingest(&batch) && decoded_count == 1);
    for (uint32_t channel = 0; channel < channels; channel++)
        CU_ASSERT(memcmp(planes[channel][0].samples, planes[channel][1].samples,
                         plane_size(planes[channel])) == 0);
    lane->call->reset(lane);
    image_release(&exact);
}

static void planes_follow_orientation_and_region(void) {
    struct backend *backend =
        cpu_backend_open(&(struct cpu_settings){.threads = 1, .memory = 64 << 20}, &error);
    struct lane *lane = backend ? backend->open_lane(backend, &error) : NULL;
    if (!lane) {
        CU_FAIL("no lane");
        return;
    }
    struct lane_functions functions = *lane->call;
    functions.jpegs = decode_with_libjpeg;
    lane->call = &functions;
    for (unsigned variant = 0; variant < 16; variant++) {
        CU_ASSERT_FATAL(is_left(
            JPEG(75, variant & 1 ? JCS_YCbCr : JCS_GRAYSCALE, .orientation = 1 + variant / 2)));
        check_planes(lane, (struct rectangle){0, 0, image.width, image.height});
        check_planes(lane, (struct rectangle){150, 17, 31, 90});
    }
    lane->call->close(lane);
    backend->close(backend);
}

CU_TestInfo tests[] = {
    TEST(ordinary_files_are_left),
    TEST(other_files_are_decoded),
    TEST(flat_files_are_left),
    TEST(damage_gets_the_same_verdict),
    TEST(planes_follow_orientation_and_region),
    CU_TEST_INFO_NULL,
};
