#include "tests/decode/jpeg_files.h"

#include "tests/decode/checks.h"

static void choose_coding(j_compress_ptr jpeg, const struct jpeg_recipe *recipe) {
    bool is_grey = recipe->stored == JCS_GRAYSCALE;
    bool has_inks = recipe->stored == JCS_CMYK || recipe->stored == JCS_YCCK;
    jpeg->image_width = recipe->width;
    jpeg->image_height = recipe->height;
    jpeg->input_components = is_grey ? 1 : 3 + has_inks;
    jpeg->in_color_space = is_grey ? JCS_GRAYSCALE : has_inks ? JCS_CMYK : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_colorspace(jpeg, recipe->stored);
    jpeg_set_quality(jpeg, recipe->quality, TRUE);
    for (int index = 0; index < jpeg->num_components; index++) {
        jpeg->comp_info[index].h_samp_factor = index ? 1 : GREATER(recipe->across, 1);
        jpeg->comp_info[index].v_samp_factor = index ? 1 : GREATER(recipe->down, 1);
    }
    jpeg->restart_interval = recipe->restart_interval;
    jpeg->optimize_coding = recipe->is_optimized;
    jpeg->arith_code = recipe->is_arithmetic;
    jpeg->write_Adobe_marker &= !recipe->lacks_adobe_marker;
    jpeg->scan_info = recipe->scans;
    jpeg->num_scans = recipe->scan_count;
    if (recipe->is_progressive)
        jpeg_simple_progression(jpeg);
}

static void write_orientation(j_compress_ptr jpeg, unsigned orientation) {
    struct bytes exif = {0};
    put_bytes(&exif, "Exif\0", 6);
    put_exif(&exif, orientation);
    jpeg_write_marker(jpeg, JPEG_APP0 + 1, (const uint8_t *)"some other metadata", 19);
    jpeg_write_marker(jpeg, JPEG_APP0 + 1, exif.data, exif.size);
    free(exif.data);
}

static void write_rows(j_compress_ptr jpeg, const struct jpeg_recipe *recipe) {
    jpeg_start_compress(jpeg, TRUE);
    if (recipe->orientation)
        write_orientation(jpeg, recipe->orientation);
    struct bytes row = {0};
    while (jpeg->next_scanline < recipe->height) {
        row.size = 0;
        for (unsigned x = 0; x < recipe->width; x++) {
            uint8_t *pixel = extend(&row, jpeg->input_components);
            for (int channel = 0; channel < jpeg->input_components; channel++)
                pixel[channel] = recipe->is_noise        ? random_below(1 + x * 255 / recipe->width)
                                 : x < recipe->width / 2 ? recipe->left[channel]
                                                         : recipe->right[channel];
        }
        jpeg_write_scanlines(jpeg, &row.data, 1);
    }
    free(row.data);
}

static void write_blocks(j_compress_ptr jpeg, const struct jpeg_recipe *recipe) {
    j_common_ptr common = (j_common_ptr)jpeg;
    jvirt_barray_ptr *arrays =
        jpeg->mem->alloc_small(common, JPOOL_IMAGE, MAX_COMPONENTS * sizeof(void *));
    // With room for the whole units at the edges.
    JDIMENSION width = recipe->width / DCTSIZE + MAX_SAMP_FACTOR,
               height = recipe->height / DCTSIZE + MAX_SAMP_FACTOR;
    for (int index = 0; index < jpeg->num_components; index++)
        arrays[index] =
            jpeg->mem->request_virt_barray(common, JPOOL_IMAGE, TRUE, width, height, height);
    jpeg_write_coefficients(jpeg, arrays);
    for (int index = 0; index < jpeg->num_components; index++) {
        JBLOCKARRAY rows = jpeg->mem->access_virt_barray(common, arrays[index], 0, height, TRUE);
        for (JDIMENSION block = 0; block < width * height; block++)
            recipe->fill_block(rows[block / width][block % width]);
    }
}

struct bytes write_jpeg(struct bytes *file, struct jpeg_recipe recipe) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    free(file->data);
    *file = (struct bytes){0};
    jpeg_mem_dest(&jpeg, &file->data, &file->size);
    choose_coding(&jpeg, &recipe);
    (recipe.fill_block ? write_blocks : write_rows)(&jpeg, &recipe);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    file->capacity = file->size;
    return *file;
}

struct bytes damage_jpeg(struct bytes file, int trial) {
    struct bytes damaged = {0};
    size_t place = random_below(trial % 5 ? file.size - 2 : 700);
    size_t lost = trial % 3 ? 1 : 1 + random_below(file.size - 2 - place);
    put_bytes(&damaged, file.data, place);
    put_bytes(&damaged, &(uint8_t){random_below(256)}, 1);
    put_bytes(&damaged, file.data + place + lost, file.size - place - lost);
    return damaged;
}
