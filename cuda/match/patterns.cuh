// The device's copies of the patterns of one call. Each is made once, when it is first needed.
#ifndef PIXGAUGE_CUDA_MATCH_PATTERNS_CUH
#define PIXGAUGE_CUDA_MATCH_PATTERNS_CUH

#include "cuda/match/job.cuh"

struct PatternCopy {
    const struct pattern *source;
    const uint8_t *samples, *mask, *planes;
    const pivoted_sums *stepped; // On the host, for each channel.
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
        if (source->type == SAMPLE_U8)
            copy.planes = copy.samples;
        if (copy.planes)
            return copy;
        size_t size = (size_t)source->width * source->height;
        void *device = nullptr;
        auto *planes = static_cast<uint8_t *>(
            lane_stage(lane, size * source->channel_count * level_bytes, &device));
        pivoted_sums *sums = ARENA_NEW(&lane->lane.host, pivoted_sums, source->channel_count);
        for_each_type([&](auto zero) {
            using T = decltype(zero);
            for (uint32_t channel = 0;
                 planes && sums && source->type == type_of<T> && channel < source->channel_count;
                 channel++)
                sums[channel] =
                    split<T>(*source, channel, stepped, planes + channel * size * level_bytes);
        });
        copy.planes = static_cast<const uint8_t *>(device);
        copy.stepped = sums;
        return copy;
    }

  private:
    template <class T>
    static pivoted_sums split(const pattern &source, uint32_t channel, bool stepped,
                              uint8_t *planes) {
        size_t size = (size_t)source.width * source.height;
        const T *samples = static_cast<const T *>(source.samples) + channel * size;
        Levels levels =
            stepped ? Levels::of_range(source.channels[channel].min, source.channels[channel].max)
                    : Levels::of_integers(source.type);
        uint64_t sum = 0;
        uint128 squares = 0;
        for (size_t index = 0; index < size; index++) {
            uint32_t level = stepped ? levels.of((double)samples[index])
                                     : (uint32_t)(int64_t)samples[index] ^ levels.flip;
            level = !source.mask || source.mask[index] ? level : 0;
            for (size_t byte = 0; byte < LESSER(sizeof(T), 4); byte++)
                planes[byte * size + index] = (uint8_t)(level >> 8 * byte);
            sum += level;
            squares += (uint64_t)level * level;
        }
        return {levels.low, (double)sum * levels.step, (double)squares * levels.step * levels.step};
    }
};

#endif
