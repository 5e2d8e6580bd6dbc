// The search for a template's best hit in a photograph, beside NPP and cuFFT.
#include "bench/gpu/peers.cuh"

extern "C" {
#include "compute/match/prepare.h"
}

namespace {

constexpr method ZNCC = {METHOD_PRODUCTS, true, false, false, true};
constexpr Size FRAME = {1920, 1080};

struct Case {
    const char *variant;
    Size scene, pattern;
    sample_type type = SAMPLE_U8;
    uint32_t channels = 1, patterns = 1;
    bool masked = false;
    struct method method = ZNCC;
};

// Patterns are cut from the first scene, where it is not flat; a mask is the inscribed ellipse.
struct Patterns {
    std::vector<std::vector<uint8_t>> samples;
    std::vector<uint8_t> mask;
    std::vector<pattern> all;
    error failure = {};
    arena memory;

    Patterns(Bench &bench, const Case &test)
        : samples(test.patterns), memory{bench.lane->host.pool, &failure, 1 << 16} {
        size_t size = sample_traits[test.type].size, row = test.pattern.width * size;
        const uint8_t *scene = bench.next(test.scene.area() * size);
        for (size_t index = 0; test.masked && index < test.pattern.area(); index++)
            mask.push_back(hypot((index % test.pattern.width + 0.5) / test.pattern.width - 0.5,
                                 (index / test.pattern.width + 0.5) / test.pattern.height - 0.5) <
                                   0.5
                               ? 255
                               : 0);
        for (size_t step = 60;
             all.size() < test.patterns && step + test.pattern.height <= test.scene.height;
             step++) {
            std::vector<uint8_t> &own = samples[all.size()];
            own.resize(test.pattern.area() * size * test.channels);
            size_t origin = step * (test.scene.width + 3) * size;
            for (size_t channel = 0; channel < test.channels; channel++)
                check(cudaMemcpy2D(&own[channel * test.pattern.area() * size], row, scene + origin,
                                   test.scene.width * size, row, test.pattern.height,
                                   cudaMemcpyDeviceToHost));
            for (size_t index = 0; test.masked && index < own.size(); index++)
                own[index] &= mask[index / size % mask.size()];
            all.push_back({test.method, test.type, test.pattern.width, test.pattern.height,
                           test.channels, own.data(), test.masked ? mask.data() : nullptr});
            failure = {};
            if (!pattern_prepare(&memory, test.method, &all.back(), &failure))
                all.pop_back();
        }
        if (all.size() < test.patterns)
            bench.lane->error = failure;
    }
    ~Patterns() {
        arena_clear(&memory);
    }
};

void print_row(Bench &bench, const Case &test) {
    char name[128];
    snprintf(name, sizeof name, "match %s, %u×%u in %u×%u", test.variant, test.pattern.width,
             test.pattern.height, test.scene.width, test.scene.height);
    if (!bench.wants(name))
        return;
    bench.fill(PHOTO, test.type);
    Patterns patterns(bench, test);
    size_t bytes = test.scene.area() * sample_traits[test.type].size;
    rectangle positions = {0, 0, test.scene.width - test.pattern.width + 1,
                           test.scene.height - test.pattern.height + 1};
    Timing timing = bench.time_ours([&] {
        const void *channels[] = {bench.next(bytes), bench.next(bytes), bench.next(bytes)};
        scene source = {channels, test.channels, test.scene.width, test.scene.height, test.type};
        std::vector<search_task> tasks;
        for (const pattern &own : patterns.all)
            tasks.push_back({&source, &own, positions});
        if (!bench.lane->error.code)
            bench.lane->call->search(bench.lane, tasks.data(), tasks.size());
    });
    printf("| %s | %.1f | %.0f |", name, timing.kernels, timing.call);

    if (test.method.family == METHOD_PRODUCTS && test.channels == 1 && !test.masked &&
        (test.type == SAMPLE_U8 || test.type == SAMPLE_F32) && test.pattern.width <= 256) {
        double npp = bench.time_kernels([&] {
            for (uint32_t index = 0; index < test.patterns; index++)
                npp_zncc(
                    bench,
                    {bench.next(bytes), nullptr, test.scene.width, test.scene.height, test.type},
                    {bench.next(bytes), nullptr, test.pattern.width, test.pattern.height,
                     test.type});
        });
        bench.fill(PHOTO, SAMPLE_F32);
        printf(" %.0f | %.0f | %.0f |\n", npp, npp / timing.kernels,
               test.patterns * time_cufft_correlation(bench, test.scene));
    } else {
        printf(" | | |\n");
    }
}

} // namespace

void bench_matching(Bench &bench) {
    printf("\n| Search, µs | Kernels | Whole call | NPP | NPP ÷ kernels | cuFFT "
           "|\n|---|--:|--:|--:|--:|--:|\n");
    for (uint32_t side : {16, 32, 64, 128}) {
        Size square = {side, side};
        print_row(bench, {"zncc", FRAME, square});
        print_row(bench, {"zncc RGB", FRAME, square, SAMPLE_U8, 3});
        print_row(bench, {"zncc masked", FRAME, square, SAMPLE_U8, 1, 1, true});
        print_row(bench, {"zncc u16", FRAME, square, SAMPLE_U16});
        print_row(bench, {"zncc f32", FRAME, square, SAMPLE_F32});
    }
    for (Size odd : {Size{17, 9}, {45, 31}, {200, 20}, {256, 256}})
        print_row(bench, {"zncc", FRAME, odd});
    for (Size scene : {Size{256, 256}, {512, 512}, {3840, 2160}}) {
        print_row(bench, {"zncc", scene, {32, 32}});
        print_row(bench, {"zncc", scene, {64, 64}});
    }
    print_row(bench, {"zncc", {8192, 8192}, {1024, 1024}});
    print_row(bench, {"zncc of 100", FRAME, {32, 32}, SAMPLE_U8, 1, 100});
    constexpr method SAD = {METHOD_ABSOLUTE, false, false, true},
                     ZSAD = {METHOD_ABSOLUTE, true, false, true},
                     LSAD = {METHOD_ABSOLUTE, true, true, true},
                     LSSD = {METHOD_PRODUCTS, true, true, true},
                     SHD = {METHOD_BITS, false, false, true};
    for (sample_type type : {SAMPLE_U8, SAMPLE_U16, SAMPLE_F32}) {
        for (auto [name, method] : {std::pair{"sad", SAD},
                                    {"zsad", ZSAD},
                                    {"lsad", LSAD},
                                    {"lssd", LSSD},
                                    {"shd", SHD}}) {
            std::string variant = name + (type ? std::string(" ") + sample_traits[type].name : "");
            if (method.family != METHOD_BITS || type != SAMPLE_F32)
                print_row(bench, {variant.c_str(), FRAME, {32, 32}, type, 1, 1, false, method});
        }
    }
    print_row(bench, {"zsad masked", FRAME, {32, 32}, SAMPLE_U8, 1, 1, true, ZSAD});
    print_row(bench, {"zsad", FRAME, {201, 45}, SAMPLE_U8, 1, 1, false, ZSAD});
    if (bench.wants("match sad"))
        printf("\nThe floor of that sad, with nothing but vabsdiff4, is %.1f µs.\n",
               (FRAME.width - 31.0) * (FRAME.height - 31) * 32 * 32 /
                   time_packed_differences(bench));
}
