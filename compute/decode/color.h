// Stored colour models to grey or RGB. Each function changes the decoded image, whatever its steps,
// and carries any further channels along.
#ifndef PIXGAUGE_DECODE_COLOR_H
#define PIXGAUGE_DECODE_COLOR_H

#include "compute/decode/reader.h"

// Red, green, blue and alpha.
typedef uint8_t palette_entry[4];

// The first channel is an index: u8, or u16 if it is the only one. The palette has an entry for
// every index that can occur. Its alpha becomes a channel if `with_alpha`.
bool expand_palette(struct decoding *decoding, const palette_entry *palette, bool with_alpha);

// Adds an alpha that is 0 where the pixel equals `key` and opaque elsewhere. The image must be grey
// or RGB of u8 or u16, in interleaved rows with no gaps.
bool add_alpha_by_key(struct decoding *decoding, const uint16_t *key);

// The first four channels are u8 or u16 inks, from 0 to `full`; if `inverted`, 0 is full ink. It
// is fastest if the image owns its samples, which must then be in rows with no gaps.
bool cmyk_to_rgb(struct decoding *decoding, uint32_t full, bool inverted);

// Takes the first channel from `white`. The image must own its samples, in rows with no gaps.
void invert_grey(struct image *image, double white);

#endif
