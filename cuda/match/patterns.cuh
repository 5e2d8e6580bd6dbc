// The device's copies of the patterns of one call. Each is made once, when it is first needed.
#ifndef PIXGAUGE_CUDA_MATCH_PATTERNS_CUH
#define PIXGAUGE_CUDA_MATCH_PATTERNS_CUH

#include "cuda/match/job.cuh"

struct PatternCopy {
    const struct pattern *source;
    const uint8_t *samples, *mask, *planes;
    size_t channel_bytes;        // Of the planes.
    const pivoted_sums *stepped; // On the host, for each channel and grade.
};

struct PatternCopies {
    cuda_lane *lane;
    size_t capacity;
    PatternCopy *slots;

    PatternCopies(cuda_lane *owner, size_t most)
        : lane(owner), capacity(2 * most + 1),
          slots(ARENA_NEW(&owner->lane.host, PatternCopy, capacity)) {
    }

    // With its samples and mask. If the lane has failed, nothing of it may be used.
    PatternCopy &of(const pattern *source) {
        size_t index = (uintptr_t)source / 8 * 0x9e3779b97f4a7c15 % capacity;
        while (slots[index].source && slots[index].source != source)
            index = (index + 1) % capacity;
        PatternCopy &copy = slots[index];
        if (copy.source)
            return copy;
        size_t size = (size_t)source->width * source->height;
        size_t bytes = size * source->channel_count * sample_traits[source->type].size;
        copy.source = source;
        copy.samples = static_cast<const uint8_t *>(
            lane->lane.call->upload(&lane->lane, source->samples, bytes));
        if (source->mask)
            copy.mask = static_cast<const uint8_t *>(
                lane->lane.call->upload(&lane->lane, source->mask, size));
        return copy;
    }

    // With its levels too, in `level_bytes` planes for each channel.
    PatternCopy &with_planes(const pattern *source, uint32_t level_bytes, bool stepped) {
        PatternCopy &copy = of(source);
        size_t size = (size_t)source->width * source->height;
        copy.channel_bytes = size * (stepped ? FINE_BYTES + COARSE_BYTES : level_bytes);
        if (source->type == SAMPLE_U8)
            copy.planes = copy.samples;
        if (copy.planes)
            return copy;
        void *device = nullptr;
        auto *planes = static_cast<uint8_t *>(
            lane_stage(lane, copy.channel_bytes * source->channel_count, &device));
        pivoted_sums *sums =
            ARENA_NEW(&lane->lane.host, pivoted_sums, source->channel_count * GRADES);
        copy.planes = static_cast<const uint8_t *>(device);
        copy.stepped = sums;
        for (uint32_t channel = 0; planes && sums && channel < source->channel_count; channel++) {
            for_each_type([&](auto zero) {
                using T = decltype(zero);
                if (source->type != type_of<T>)
                    return;
                sums[FINE] =
                    split<T, LESSER(sizeof(T), FINE_BYTES)>(*source, channel, stepped, planes);
                if (stepped)
                    sums[COARSE] =
                        split<T, COARSE_BYTES>(*source, channel, true, planes + FINE_BYTES * size);
            });
            planes += copy.channel_bytes;
            sums += GRADES;
        }
        return copy;
    }

  private:
    template <class T, uint32_t BYTES>
    static pivoted_sums split(const pattern &source, uint32_t channel, bool stepped,
                              uint8_t *planes) {
        size_t size = (size_t)source.width * source.height;
        const T *samples = static_cast<const T *>(source.samples) + channel * size;
        const pattern_channel &own = source.channels[channel];
        Levels levels =
            stepped ? Levels::of_range(own.min, own.max, BYTES) : Levels::of_integers(source.type);
        uint64_t sum = 0;
        uint128 squares = 0;
        for (size_t index = 0; index < size; index++) {
            uint32_t level = stepped ? levels.of((double)samples[index])
                                     : (uint32_t)(int64_t)samples[index] ^ levels.flip;
            level = !source.mask || source.mask[index] ? level : 0;
            for (size_t byte = 0; byte < BYTES; byte++)
                planes[byte * size + index] = (uint8_t)(level >> 8 * byte);
            sum += level;
            squares += (uint64_t)level * level;
        }
        return {levels.low, (double)sum * levels.step, (double)squares * levels.step * levels.step};
    }
};

#endif
