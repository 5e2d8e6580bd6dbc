// The reductions beside a kernel that only reads the same bytes, and beside NPP and CUB.
#include "bench/gpu/peers.cuh"

namespace {

struct Batch {
    const char *name;
    std::vector<Size> sizes;
    bool masked = false;
};

std::vector<Size> mixed_sizes() {
    std::vector<Size> sizes;
    for (uint32_t index = 0; index < 256; index++)
        sizes.push_back({17 + index * 797 % (index % 16 ? 900 : 4000),
                         9 + index * 463 % (index % 16 ? 700 : 3000)});
    return sizes;
}

const Batch FRAMES = {"64 × 1080p", {64, {1920, 1080}}}, FRAME = {"1080p", {1, {1920, 1080}}};
const Batch THUMBNAILS = {"1,024 × 256²", {1024, {256, 256}}}, LARGE = {"8192²", {1, {8192, 8192}}};
const Batch MIXED = {"256 of mixed sizes", mixed_sizes()};
const Batch UNTUNED[] = {{"64 × 1080p masked", FRAMES.sizes, true},
                         {"64 × 1001×777", {64, {1001, 777}}},
                         {"4,000 × 32²", {4000, {32, 32}}},
                         {"16 × 500,000×4", {16, {500000, 4}}},
                         {"16 × 4×500,000", {16, {4, 500000}}},
                         {"10,000²", {1, {10000, 10000}}},
                         FRAME};

using Planes = std::vector<plane>;

struct Work {
    std::string name;
    std::function<void(Bench &, const Planes &)> run;
    uint32_t bins = 0, planes_read = 1;
};

template <class Task, class Make>
void call(Bench &bench, bool (*function)(lane *, Task *, size_t), const Planes &planes, Make make) {
    std::vector<Task> tasks;
    for (const plane &source : planes)
        tasks.push_back(make(source));
    function(bench.lane, tasks.data(), tasks.size());
}

Work minmax(const char *name, uint32_t locations, bool count_values = false) {
    return {
        name, [=](Bench &bench, const Planes &planes) {
            call(bench, bench.lane->call->extremes, planes, [&](plane source) {
                return extremes_task{source, LESSER(locations, plane_size(&source)), count_values};
            });
        }};
}

Work histogram(uint32_t bins) {
    return {"histogram of " + std::to_string(bins),
            [=](Bench &bench, const Planes &planes) {
                sample_type type = planes[0].type;
                bin_rule rule =
                    type == SAMPLE_U8
                        ? bin_rule_byte()
                        : bin_rule_equal(type, bins, 0, type == SAMPLE_U16 ? 65536 : 1, false);
                call(bench, bench.lane->call->bins, planes, [&](plane source) {
                    return bins_task{source, rule};
                });
            },
            bins};
}

Work profile(bool columns) {
    return {columns ? "profile of columns" : "profile of rows",
            [=](Bench &bench, const Planes &planes) {
                call(bench, bench.lane->call->lines, planes, [&](plane source) {
                    return lines_task{source, columns, REDUCE_SUM, 1};
                });
            }};
}

const Work STATS = {"stats", [](Bench &bench, const Planes &planes) {
                        call(bench, bench.lane->call->moments, planes, [](plane source) {
                            return moments_task{source, 1};
                        });
                    }};

const Work SHARPNESS = {"sharpness", [](Bench &bench, const Planes &planes) {
                            call(bench, bench.lane->call->laplacians, planes, [](plane source) {
                                return moments_task{source, 1};
                            });
                        }};

const Work COMPARE = {"compare",
                      [](Bench &bench, const Planes &planes) {
                          call(bench, bench.lane->call->changes, planes, [&](plane source) {
                              plane reference = {
                                  bench.next(plane_size(&source) * sample_traits[source.type].size),
                                  nullptr, source.width, source.height, source.type};
                              return changes_task{source, reference, 0, 1};
                          });
                      },
                      0, 2};

void print_row(Bench &bench, const Work &work, const Batch &batch, sample_type type,
               Peer npp = nullptr, Peer cub = nullptr,
               std::vector<Content> contents = {NOISE, FLAT, PHOTO}) {
    std::string name = work.name + ", " + batch.name + " " + sample_traits[type].name;
    if (!bench.wants(name))
        return;
    size_t bytes = 0;
    for (Size size : batch.sizes)
        bytes += size.area() * (sample_traits[type].size * work.planes_read + batch.masked);
    auto take_planes = [&] {
        Planes planes;
        for (Size size : batch.sizes)
            planes.push_back({bench.next(size.area() * sample_traits[type].size),
                              batch.masked ? bench.next_mask(size.area()) : nullptr, size.width,
                              size.height, type});
        return planes;
    };

    std::string times, peers;
    double floor = 0, slowest = 0, call = 0;
    char text[64];
    for (Content content : contents) {
        bench.fill(content, type);
        Timing timing = bench.time_ours([&] { work.run(bench, take_planes()); });
        snprintf(text, sizeof text, "%s%.1f", times.empty() ? "" : " / ", timing.kernels);
        times += text;
        slowest = GREATER(slowest, timing.kernels);
        if (content != contents[0])
            continue;
        floor = bench.time_floor(bytes), call = timing.call;
        for (Peer peer : {npp, cub}) {
            auto launch = [&] {
                for (const plane &source : take_planes())
                    peer(bench, source, work.bins);
            };
            peers += (peer ? " " + std::to_string(lround(bench.time_kernels(launch))) : "") + " |";
        }
    }
    printf("| %s | %.1f | %s | %.2f | %.0f |%s\n", name.c_str(), floor, times.c_str(),
           slowest / floor, call, peers.c_str());
}

} // namespace

void bench_reductions(Bench &bench) {
    printf("\n| Reduction, µs | Floor | Noise / flat / photograph | Slowest ÷ floor | Whole call | "
           "NPP | CUB |\n"
           "|---|--:|--:|--:|--:|--:|--:|\n");
    Work few = minmax("minmax", 10), many = minmax("minmax listing 190,000", 100000);
    print_row(bench, few, FRAMES, SAMPLE_U8, npp_minmax, cub_minmax);
    print_row(bench, few, FRAMES, SAMPLE_U16);
    print_row(bench, few, FRAMES, SAMPLE_F32, npp_minmax);
    print_row(bench, few, THUMBNAILS, SAMPLE_U8, npp_minmax);
    print_row(bench, few, LARGE, SAMPLE_U8, npp_minmax, cub_minmax);
    print_row(bench, few, MIXED, SAMPLE_U8, npp_minmax);
    for (const Batch &batch : {FRAME, FRAMES})
        print_row(bench, many, batch, SAMPLE_U8, nullptr, nullptr, {CLIPPED});
    for (const Batch &batch : {FRAMES, LARGE, MIXED})
        print_row(bench, histogram(256), batch, SAMPLE_U8, npp_histogram, cub_histogram);
    for (uint32_t bins : {256, 4096}) {
        print_row(bench, histogram(bins), FRAMES, SAMPLE_U16, npp_histogram, cub_histogram);
        print_row(bench, histogram(bins), FRAMES, SAMPLE_F32, nullptr, cub_histogram);
    }
    print_row(bench, histogram(65536), FRAMES, SAMPLE_U16);
    print_row(bench, minmax("analyze", 1, true), FRAMES, SAMPLE_U8);
    for (const Work &work : {STATS, profile(false), profile(true), SHARPNESS, COMPARE}) {
        for (int type = 0; type < SAMPLE_TYPE_COUNT; type++)
            print_row(bench, work, FRAMES, (sample_type)type,
                      work.name == STATS.name && type == SAMPLE_U8 ? npp_mean_and_deviation
                                                                   : nullptr);
        print_row(bench, work, MIXED, SAMPLE_U8);
    }
    for (sample_type type : {SAMPLE_U8, SAMPLE_U16, SAMPLE_F32}) {
        for (const Work &work :
             {few, histogram(256), STATS, profile(false), profile(true), SHARPNESS, COMPARE}) {
            for (const Batch &batch : UNTUNED)
                print_row(bench, work, batch, type, nullptr, nullptr, {NOISE, PHOTO});
        }
    }
}
