#include "cuda/match/patterns.cuh"

#include <utility>

namespace {

bool is_stepped(const pattern &source) {
    return source.method.family == METHOD_PRODUCTS && !sums_are_exact(source.type);
}

// The planes of levels for each channel. The samples of `u8` are their own levels.
size_t plane_count(const pattern &source) {
    if (is_stepped(source))
        return FINE_BYTES + COARSE_BYTES;
    bool reads_levels = source.method.family == METHOD_PRODUCTS || compares_packed_bytes(&source);
    return reads_levels && source.type != SAMPLE_U8 ? sample_traits[source.type].size : 0;
}

// Writes a channel's levels as planes, and returns the sums of the values that they stand for.
template <class T, uint32_t BYTES>
pivoted_sums split(const pattern &source, uint32_t channel, uint8_t *planes) {
    size_t size = pattern_size(&source);
    const T *samples = static_cast<const T *>(source.samples) + channel * size;
    const pattern_channel &own = source.channels[channel];
    bool stepped = is_stepped(source);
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

void write(const pattern &source, const Layout &layout, uint8_t *bytes) {
    memcpy(bytes, source.samples, layout.sample_pitch * source.channel_count);
    if (source.mask)
        memcpy(bytes + layout.mask, source.mask, pattern_size(&source));
    for_each_type([&](auto zero) {
        using T = decltype(zero);
        if (source.type != type_of<T> || !layout.planes)
            return;
        for (uint32_t channel = 0; channel < source.channel_count; channel++) {
            uint8_t *planes = bytes + layout.planes + channel * layout.plane_pitch;
            auto *sums =
                reinterpret_cast<pivoted_sums *>(bytes + layout.stepped) + channel * GRADES;
            sums[FINE] = split<T, LESSER(sizeof(T), FINE_BYTES)>(source, channel, planes);
            if (is_stepped(source))
                sums[COARSE] = split<T, COARSE_BYTES>(source, channel,
                                                      planes + FINE_BYTES * pattern_size(&source));
        }
    });
}

} // namespace

Layout::Layout(const pattern &source, bool with_levels) : size(0) {
    auto take = [&](size_t bytes) { return std::exchange(size, round_up(size + bytes, 128)); };
    size_t pixels = pattern_size(&source), count = with_levels ? plane_count(source) : 0;
    sample_pitch = pixels * sample_traits[source.type].size;
    plane_pitch = count ? count * pixels : sample_pitch;
    take(sample_pitch * source.channel_count);
    mask = take(source.mask ? pixels : 0);
    planes = count ? take(plane_pitch * source.channel_count) : 0;
    stepped = take(count ? source.channel_count * GRADES * sizeof(pivoted_sums) : 0);
}

PatternCopies::PatternCopies(cuda_lane *owner, size_t most, bool with_levels)
    : lane(owner), has_levels(with_levels), capacity(2 * most + 1),
      slots(ARENA_NEW(&owner->lane.host, Slot, capacity)) {
}

const uint8_t *PatternCopies::of(const pattern *source) {
    if (source->laid_out)
        return source->laid_out;
    size_t index = (uintptr_t)source / 8 * 0x9e3779b97f4a7c15 % capacity;
    while (slots[index].source && slots[index].source != source)
        index = (index + 1) % capacity;
    Slot &slot = slots[index];
    if (!std::exchange(slot.source, source)) {
        Layout layout(*source, has_levels);
        if (void *staged = lane_stage(lane, layout.size, &slot.copy))
            write(*source, layout, static_cast<uint8_t *>(staged));
    }
    return static_cast<const uint8_t *>(slot.copy);
}

size_t cuda_lay_out(const pattern *source, void *bytes) {
    Layout layout(*source, true);
    if (bytes)
        write(*source, layout, static_cast<uint8_t *>(bytes));
    return layout.size;
}
