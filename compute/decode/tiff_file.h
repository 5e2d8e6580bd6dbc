// A TIFF in memory, opened with libtiff, whose messages become errors instead of being printed.
#ifndef PIXGAUGE_DECODE_TIFF_FILE_H
#define PIXGAUGE_DECODE_TIFF_FILE_H

#include <tiffio.h>

#include "compute/decode/reader.h"

struct tiff_file {
    struct decoding *decoding;
    TIFF *tiff;
    uint64_t offset, bytes_read;
    uint64_t reach;      // The end of the furthest read, which may lie past the end of the file.
    bool is_strict;      // Pixels are being read, so any complaint means damage.
    bool lacks_blocks;   // The page lists too few, and libtiff has filled its lists with zeros.
    char complaint[160]; // The first since the last check.
};

// Opens the page that the options ask for. The file must stay where it is, and be closed whether
// this succeeds or not.
bool open_tiff_file(struct tiff_file *file, struct decoding *decoding);

void close_tiff_file(struct tiff_file *file);

// Judges the calls to libtiff since the last check, given whether they claimed success.
bool check_tiff_file(struct tiff_file *file, bool succeeded);

#endif
