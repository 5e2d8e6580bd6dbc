// A pattern is taken in sections that fit in shared memory beside the part of the scene that they
// meet in one tile. That part is held as one plane of bytes at a time.
#ifndef PIXGAUGE_CUDA_MATCH_SECTION_CUH
#define PIXGAUGE_CUDA_MATCH_SECTION_CUH

#include "cuda/match/job.cuh"

constexpr uint32_t WIDEST_SECTION = 241, TALLEST_SECTION = 256;
static_assert(WIDEST_SECTION * TALLEST_SECTION <= MOST_NARROW_TAPS);

extern __shared__ uint4 section_memory[];

struct Section {
    uint32_t x, y, width, height; // In the pattern.

    // The groups of 16 columns that the windows of 16 neighbouring positions cover.
    __host__ __device__ uint32_t chunks() const {
        return (width + 30) / 16;
    }
    __host__ __device__ uint32_t pairs() const {
        return (height + 1) / 2;
    }
    // An odd pitch, and a step after every eighth row, spread over the banks both eight
    // neighbouring rows and eight rows that are eight apart.
    __host__ __device__ uint32_t row_offset(uint32_t row) const {
        return row * (16 * ((TILE_WIDTH / 16 - 1 + chunks()) | 1)) + 2 * (row & ~7U);
    }
    __host__ __device__ uint32_t scene_bytes() const {
        return row_offset(TILE_HEIGHT + 2 * pairs());
    }

    // The taps follow the scene, as a column of `uint2` for each word of a row. The columns' pitch
    // is an odd number of vectors, again for the banks.
    __host__ __device__ uint32_t tap_columns(bool packed) const {
        return packed ? (width + 3) / 4 : 4 * chunks() + 4;
    }
    __host__ __device__ uint32_t tap_pitch(bool packed) const {
        return 2 * (((packed ? height : pairs()) + 1) / 2 | 1);
    }
    __host__ size_t shared_bytes(bool packed) const {
        return scene_bytes() + tap_columns(packed) * tap_pitch(packed) * sizeof(uint2);
    }

    __device__ uint8_t *scene_row(uint32_t row) const {
        return reinterpret_cast<uint8_t *>(section_memory) + row_offset(row);
    }
    __device__ uint2 *taps() const {
        return reinterpret_cast<uint2 *>(section_memory + scene_bytes() / 16);
    }

    // The bits of the four bytes from `column` on that lie inside the section.
    __device__ uint32_t inside(uint32_t column) const {
        return column < width ? ~0U >> 8 * (4 - min(width - column, 4U)) : 0;
    }

    // Four bytes of one of the pattern's planes, with zeros outside the section.
    __device__ uint32_t read(const Job &job, const uint8_t *plane, uint32_t column,
                             uint32_t row) const {
        uint32_t keep = row < height ? inside(column) : 0, word[1];
        load_words(plane + (keep ? (y + row) * job.width + x + column : 0), word);
        return word[0] & keep;
    }
};

template <class Visit>
__device__ void for_each_section(const Job &job, Visit visit) {
#pragma unroll 1
    for (uint32_t y = 0; y < job.height; y += job.section_height) {
#pragma unroll 1
        for (uint32_t x = 0; x < job.width; x += job.section_width) {
            if (job.pulse)
                job.pulse->beat();
            visit(Section{x, y, min(job.section_width, job.width - x),
                          min(job.section_height, job.height - y)});
        }
    }
}

// Shares out the cells of a grid, at most THREADS wide, among the block. A thread keeps to one
// column. It calls `load(column, row)` for several rows, so that the loads are in flight together,
// and then `store(column, row, loaded)` for each.
template <int DEPTH, class Load, class Store>
__device__ void copy_cells(uint32_t columns, uint32_t rows, Load load, Store store) {
    uint32_t apart = (uint32_t)__fdividef(THREADS + 0.5F, (float)columns);
    uint32_t first = (uint32_t)__fdividef(threadIdx.x + 0.5F, (float)columns),
             column = threadIdx.x - first * columns;
    if (first >= apart)
        return;
#pragma unroll 1
    for (; first < rows; first += DEPTH * apart) {
        decltype(load(0, 0)) loaded[DEPTH];
#pragma unroll
        for (int step = 0; step < DEPTH; step++)
            loaded[step] = load(column, min(first + step * apart, rows - 1));
#pragma unroll
        for (int step = 0; step < DEPTH; step++) {
            if (first + step * apart < rows)
                store(column, first + step * apart, loaded[step]);
        }
    }
}

// One byte of the levels of a channel, or of their squares.
struct BytePlane {
    Levels levels;
    uint32_t byte;
    bool squared;

    // Writes that byte of each sample of a vector.
    template <class T, bool STEPPED>
    __device__ void store(uint4 vector, uint8_t *bytes) const {
        constexpr int SIZE = Vector<T>::SIZE;
        uint32_t flip = STEPPED ? 0 : levels.flip;
        uint32_t words[4] = {vector.x ^ flip, vector.y ^ flip, vector.z ^ flip, vector.w ^ flip};
        if (sizeof(T) == 1 && squared) {
            // A byte moved up by 8 bits has its square moved up by 16, beside its neighbour's.
            auto square = [](uint32_t word, uint32_t selector) {
                uint32_t picked = __byte_perm(word, 0, selector);
                return picked * picked;
            };
#pragma unroll
            for (uint32_t &word : words)
                word = __byte_perm(square(word, 0x4440) + square(word, 0x4414),
                                   square(word, 0x4442) + square(word, 0x4434),
                                   0x6420 + byte * 0x1111);
        } else if (sizeof(T) > 1) {
            uint32_t wide[SIZE], selector = byte % 4 * 0x11 + 0x40;
#pragma unroll
            for (int index = 0; index < SIZE; index++) {
                Value<T> value = sample_in<T>(words, index);
                uint32_t level = STEPPED ? levels.of((double)value) : (uint32_t)value;
                wide[index] = STEPPED && byte >= 4 ? __umulhi(level, level)
                              : squared            ? level * level
                                                   : level;
            }
#pragma unroll
            for (int index = 0; index < SIZE; index += 4)
                words[index / 4] = __byte_perm(
                    __byte_perm(wide[index], wide[index + 1], selector),
                    __byte_perm(wide[(index + 2) % SIZE], wide[(index + 3) % SIZE], selector),
                    0x5410);
        }
        memcpy(__builtin_assume_aligned(bytes, SIZE), words, SIZE);
    }

    // Fills in the scene's part of shared memory. What no position of the tile needs is left as it
    // was.
    template <class T, bool STEPPED>
    __device__ void load_as(const Site &site, const Channel &channel, Section section) const {
        constexpr uint32_t SIZE = Vector<T>::SIZE;
        const T *origin = site.scene<T>(channel, section.x, section.y);
        uint32_t pitch = site.job.scene_width;
        auto copy = [&](auto load) {
            copy_cells<4>((site.tile.width + section.width + SIZE - 2) / SIZE,
                          site.tile.height + section.height - 1,
                          [&](uint32_t column, uint32_t row) {
                              return load(origin + (row * pitch + column * SIZE));
                          },
                          [&](uint32_t column, uint32_t row, uint4 vector) {
                              store<T, STEPPED>(vector, section.scene_row(row) + column * SIZE);
                          });
        };
        if ((uintptr_t)origin % 16 || pitch % SIZE)
            copy([](const T *first) { return load_vector(first); });
        else
            copy([](const T *first) { return __ldg(reinterpret_cast<const uint4 *>(first)); });
    }

    // For integers of up to `WIDEST` bytes, whose levels are their bits.
    template <int WIDEST>
    __device__ void load_bits(const Site &site, const Channel &channel, Section section) const {
        if (WIDEST >= 4 && site.job.level_bytes == 4)
            load_as<uint32_t, false>(site, channel, section);
        else if (WIDEST >= 2 && site.job.level_bytes == 2)
            load_as<uint16_t, false>(site, channel, section);
        else
            load_as<uint8_t, false>(site, channel, section);
    }
};

#endif
