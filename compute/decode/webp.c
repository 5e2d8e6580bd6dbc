// Still WebP, lossy or lossless, by libwebp.
#include <webp/decode.h>
#include <webp/demux.h>

#include "compute/decode/reader.h"

enum { RIFF_HEADER_BYTES = 8, LOSSLESS = 2 };

static bool check_status(struct decoding *decoding, VP8StatusCode status) {
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return fail_no_memory(decoding->error);
    return status == VP8_STATUS_OK ||
           CORRUPT(decoding, status == VP8_STATUS_NOT_ENOUGH_DATA ? "its pixel data ends early"
                                                                  : "its pixel data is invalid");
}

static bool read_orientation(struct decoding *decoding) {
    WebPDemuxer *container = WebPDemux(&(WebPData){decoding->bytes, decoding->size});
    if (!container)
        return CORRUPT(decoding, "its chunks do not fit together");
    WebPChunkIterator exif;
    bool done = !WebPDemuxGetChunk(container, "EXIF", 1, &exif) ||
                read_exif_orientation(decoding, exif.chunk.bytes, exif.chunk.size);
    WebPDemuxReleaseChunkIterator(&exif);
    WebPDemuxDelete(container);
    return done;
}

static bool read_pixels(struct decoding *decoding, WebPDecoderConfig *config) {
    const struct image *image = decoding->image;
    // libwebp keeps up to four bytes a pixel of lossless data, alpha included, in memory of its
    // own. A loan of that size makes the budget count it.
    struct buffer stand_in = {0};
    if ((config->input.format == LOSSLESS || image->has_alpha) &&
        !pool_acquire(decoding->options->pool, (size_t)4 * image->width * image->height, &stand_in,
                      decoding->error))
        return false;
    config->output.colorspace = image->has_alpha ? MODE_RGBA : MODE_RGB;
    config->output.is_external_memory = true;
    config->output.u.RGBA =
        (WebPRGBABuffer){image->storage.data, (int)image->y_step, image_bytes(image)};
    VP8StatusCode status = WebPDecode(decoding->bytes, decoding->size, config);
    buffer_release(&stand_in);
    return check_status(decoding, status);
}

bool read_webp(struct decoding *decoding) {
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return FAIL(decoding->error, ERROR_BACKEND_FAILURE,
                    "The server's libwebp is not the version that it was built for.");
    WebPBitstreamFeatures *features = &config.input;
    if (!require_size(decoding,
                      RIFF_HEADER_BYTES + (uint64_t)little_endian_at(decoding->bytes + 4, 4)) ||
        !check_status(decoding, WebPGetFeatures(decoding->bytes, decoding->size, features)))
        return false;
    if (features->has_animation)
        return FAIL(decoding->error, ERROR_UNSUPPORTED_FORMAT,
                    "Animated WebP is not read. Send its frames as separate images.");
    decoding->image->has_alpha = features->has_alpha;
    return set_shape(decoding, features->width, features->height, features->has_alpha ? 4 : 3,
                     SAMPLE_U8) &&
           read_orientation(decoding) && acquire_pixels(decoding) && read_pixels(decoding, &config);
}
