// For listing where a tile has two values, its sides, in row order and with all warps at work.
#ifndef PIXGAUGE_CUDA_LISTING_CUH
#define PIXGAUGE_CUDA_LISTING_CUH

#include "cuda/tiles.cuh"

// The samples of a stride that equal one value.
struct Matches {
    uint32_t bits[LOADS] = {}, total = 0;
    uint64_t places = 0; // In 16 bits for each vector: how many come before this lane's.

    template <class T>
    __device__ void find(const Stride<T> &stride, Value<T> target) {
        uint64_t counts = 0;
#pragma unroll
        for (int vector = 0; vector < LOADS; vector++) {
            bits[vector] = stride.vectors[vector].find_equal(target);
            counts |= (uint64_t)__popc(bits[vector]) << 16 * vector;
        }
        uint64_t through = counts;
#pragma unroll
        for (uint32_t distance = 1; distance < WARP; distance *= 2) {
            uint64_t earlier = __shfl_up_sync(ALL_LANES, through, distance);
            through += lane_index() >= distance ? earlier : 0;
        }
        uint64_t totals = __shfl_sync(ALL_LANES, through, WARP - 1) * 0x0001000100010001;
        places = through - counts + (totals << 16);
        total = (uint32_t)(totals >> 48);
    }

    template <class T>
    __device__ void list(const Stride<T> &stride, uint32_t *locations, uint32_t first,
                         uint32_t room) const {
#pragma unroll
        for (int vector = 0; vector < LOADS; vector++) {
            uint32_t place = first + (uint16_t)(places >> 16 * vector);
            for (uint32_t left = bits[vector]; left && place < room; left &= left - 1)
                locations[place++] = stride.index_of(vector) + __ffs(left) - 1;
        }
    }
};

// The marked strides of a tile, which are dealt out in order, one to each warp in a round.
struct Deck {
    static constexpr int HELD = WARPS * 16 / WARP;
    uint32_t sides[HELD]; // Of strides `lane`, `lane + WARP` and so on, at 16 to a span.

    // A stride's number times 4, with a bit for each of its sides; or 0 for none.
    struct Deal {
        uint32_t own, next;
        bool is_last; // For every warp.
    };

    // `marks` has 16 bits for each side, for the strides of span `lane % WARPS`.
    __device__ Deck(uint32_t marks) {
#pragma unroll
        for (int held = 0; held < HELD; held++) {
            uint32_t bits =
                __shfl_sync(ALL_LANES, marks, 2 * held + lane_index() / 16) >> lane_index() % 16;
            sides[held] = (bits & 1) | (bits >> 15 & 2);
        }
    }

    // To the first `warps` warps.
    __device__ Deal deal(uint32_t wanted_sides, uint32_t warps) {
        uint32_t earlier = 0, cards = 0;
#pragma unroll
        for (int held = 0; held < HELD; held++) {
            uint32_t own = sides[held] & wanted_sides, marked = __ballot_sync(ALL_LANES, own);
            uint32_t rank = earlier + __popc(marked & ((1U << lane_index()) - 1));
            uint32_t card = own ? 4 * (held * WARP + lane_index()) + own : 0;
            cards |= rank == warp_index() && rank < warps ? card
                     : rank == warp_index() + WARPS       ? card << 16
                                                          : 0;
            sides[held] = rank < warps ? 0 : own;
            earlier += __popc(marked);
        }
        cards = warp_sum(cards);
        return {cards & 0xffff, cards >> 16, earlier <= warps};
    }
};

#endif
