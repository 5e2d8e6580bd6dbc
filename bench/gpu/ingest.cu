// The making of planes and masks, beside a kernel that reads as many bytes as these read and write.
#include "bench/gpu/bench.cuh"

namespace {

constexpr uint32_t WIDTH = 1920, HEIGHT = 1080, FRAMES = 16;

// Steps count samples.
struct Source {
    const char *name;
    uint32_t channels;
    ptrdiff_t x_step, y_step, channel_step;
    bool luma = false;
    uint32_t width = WIDTH, height = HEIGHT, border = 0;
};

void print_row(Bench &bench, const char *work, sample_type type, size_t bytes,
               const std::function<void()> &launch) {
    std::string name = std::string(work) + ", 16 × 1080p " + sample_traits[type].name;
    if (!bench.wants(name))
        return;
    bench.fill(PHOTO, type);
    Timing timing = bench.time_ours([&] { launch(), bench.lane->call->finish(bench.lane); });
    double floor = bench.time_floor(bytes);
    printf("| %s | %.1f | %.1f | %.2f | %.0f |\n", name.c_str(), floor, timing.kernels,
           timing.kernels / floor, timing.call);
}

void print_extraction(Bench &bench, const Source &source, sample_type type) {
    ptrdiff_t size = sample_traits[type].size, frame = size * WIDTH * HEIGHT;
    uint32_t planes = source.luma ? 1 : source.channels;
    print_row(bench, source.name, type, FRAMES * frame * (source.channels + planes), [&] {
        std::vector<extract_task> tasks;
        for (uint32_t index = 0; index < FRAMES; index++) {
            const uint8_t *first = bench.next(frame * source.channels);
            for (uint32_t channel = 0; channel < planes; channel++) {
                const uint8_t *own = first + channel * source.channel_step * size;
                tasks.push_back(
                    {{own, own + source.channel_step * size, own + 2 * source.channel_step * size},
                     source.x_step * size,
                     source.y_step * size,
                     source.luma,
                     type,
                     {source.border, source.border, source.width, source.height},
                     source.width + 2 * source.border,
                     source.height + 2 * source.border,
                     static_cast<uint8_t *>(bench.scratch) + tasks.size() * frame});
            }
        }
        bench.lane->call->extract(bench.lane, tasks.data(), tasks.size());
    });
}

void print_exclusion(Bench &bench, sample_type type) {
    size_t size = WIDTH * HEIGHT, frame = size * sample_traits[type].size;
    print_row(bench, "making a mask", type, FRAMES * (frame + size), [&] {
        std::vector<exclude_task> tasks;
        for (uint32_t index = 0; index < FRAMES; index++)
            tasks.push_back({{{bench.next(frame), type, 0}},
                             1,
                             (uint32_t)size,
                             static_cast<uint8_t *>(bench.scratch) + index * size});
        bench.lane->call->exclude(bench.lane, tasks.data(), tasks.size());
    });
}

} // namespace

void bench_ingest(Bench &bench) {
    printf("\n| Ingest, µs | Floor | Kernels | ÷ floor | Whole call |\n|---|--:|--:|--:|--:|\n");
    const Source sources[] = {
        {"making planes of RGB", 3, 3, 3 * WIDTH, 1},
        {"making planes of RGBA", 4, 4, 4 * WIDTH, 1},
        {"making luma of RGB", 3, 3, 3 * WIDTH, 1, true},
        {"making luma of stored RGB", 3, 1, WIDTH, WIDTH * HEIGHT, true},
        {"making a crop", 1, 1, WIDTH, 0, false, WIDTH - 3, HEIGHT - 1},
        {"making a border", 1, 1, WIDTH, 0, false, WIDTH - 33, HEIGHT - 33, 15},
        {"making planes of turned RGB", 3, 3 * WIDTH, 3, 1, false, HEIGHT, WIDTH},
    };
    for (sample_type type : {SAMPLE_U8, SAMPLE_U16, SAMPLE_F32}) {
        for (const Source &source : sources)
            print_extraction(bench, source, type);
        print_exclusion(bench, type);
    }
}
