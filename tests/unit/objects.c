// Objects that are planted at known poses, and the backends' parts in the pyramid and in subpixel.
#include "tests/unit/harness/check_match.h"
#include "tests/unit/harness/pictures.h"

enum { WAVES = 24, OBJECTS = 3, CELL = 100 };

// A smooth texture that has a value at every point, so it can be drawn exactly at any pose.
struct texture {
    struct wave {
        double across, down, phase;
    } waves[WAVES];
};

struct planting {
    struct placement objects[OBJECTS]; // From left to right.
    double center_tolerance, angle_tolerance, scale_tolerance;
};

static struct texture random_texture(void) {
    struct texture texture;
    for (struct wave *wave = texture.waves; wave < texture.waves + WAVES; wave++) {
        double frequency = 0.1 + 0.7 * random_unit(), direction = 2 * M_PI * random_unit();
        *wave = (struct wave){frequency * cos(direction), frequency * sin(direction),
                              2 * M_PI * random_unit()};
    }
    return texture;
}

// Draws what lies within `reach` of the pose's centre.
static void draw(struct image *image, const struct texture *texture, struct placement pose,
                 double reach) {
    const struct sample_traits *traits = &sample_traits[image->type];
    double lowest = traits->is_real ? -1 : traits->lowest;
    double span = traits->is_real ? 3 : traits->highest - lowest;
    double cosine = cos(pose.angle * M_PI / 180) / pose.scale,
           sine = sin(pose.angle * M_PI / 180) / pose.scale;
    for (uint32_t index = 0; index < image->width * image->height; index++) {
        uint32_t x = index % image->width, y = index / image->width;
        double right = x - pose.center_x, down = y - pose.center_y, sum = 0;
        if (hypot(right, down) > reach)
            continue;
        for (const struct wave *wave = texture->waves; wave < texture->waves + WAVES; wave++)
            sum += sin(wave->across * (right * cosine - down * sine) +
                       wave->down * (right * sine + down * cosine) + wave->phase);
        for (uint32_t channel = 0; channel < image->channels; channel++)
            put_sample(image, x, y, channel,
                       lowest + span * (0.5 + (channel % 2 ? -sum : sum) / (2.1 * WAVES)));
    }
}

static void check_planting(struct trial *trial, const struct item *item) {
    const struct planting *planting = trial->context;
    const struct template_result *got = ((const struct match_result *)item->results[0])->templates;
    look_at(trial, "hits");
    if (!expect_equal(trial, "hit_count", got->hit_count, OBJECTS))
        return;
    unsigned seen = 0;
    for (const struct placement *hit = got->hits; hit < got->hits + OBJECTS; hit++) {
        unsigned cell = (unsigned)(hit->center_x / CELL) % OBJECTS;
        const struct placement *want = &planting->objects[cell];
        seen |= 1U << cell;
        look_at(trial, "object %u", cell);
        expect_near(trial, "score", hit->score, 1, 0.2);
        expect_near(trial, "center_x", hit->center_x, want->center_x, planting->center_tolerance);
        expect_near(trial, "center_y", hit->center_y, want->center_y, planting->center_tolerance);
        expect_near(trial, "angle's error", remainder(hit->angle - want->angle, 360), 0,
                    planting->angle_tolerance);
        expect_near(trial, "scale", hit->scale, want->scale, planting->scale_tolerance);
    }
    expect_equal(trial, "objects seen", seen, (1 << OBJECTS) - 1);
}

static struct series range_of(double first, double step, uint32_t count) {
    double *values = NEW(double, count);
    for (uint32_t index = 0; index < count; index++)
        values[index] = first + index * step;
    return (struct series){values, count};
}

// The listed poses must be set.
static void find_planted(struct match_options options, struct planting planting) {
    enum sample_type type = round_choice(SAMPLE_TYPE_COUNT);
    uint32_t channels = one_in(4) ? 3 : 1;
    struct image *image = plain_image(type, OBJECTS * CELL, CELL + random_below(2), channels);
    struct image *template =
        plain_image(type, random_between(44, 50), random_between(40, 44), channels);
    struct texture texture = random_texture(), ground = random_texture();
    draw(image, &ground, (struct placement){.scale = 1}, INFINITY);
    draw(template, &texture,
         (struct placement){.center_x = (template->width - 1) / 2.0,
                            .center_y = (template->height - 1) / 2.0,
                            .scale = 1},
         INFINITY);
    for (int index = 0; index < OBJECTS; index++) {
        planting.objects[index] = (struct placement){
            .center_x = (index + 0.5) * CELL + 8 * random_unit() - 4,
            .center_y = 0.5 * CELL + 8 * random_unit() - 4,
            .scale = options.scales.count ? 0.8 + 0.4 * random_unit() : 1,
            .angle = options.angles.count ? 360 * random_unit() : 0,
        };
        draw(image, &texture, planting.objects[index], 45);
    }
    struct match_template *source;
    options.method = new_match_options(ZNCC, 1, &source)->method;
    source->image = template;
    options.templates = source;
    options.template_count = 1;
    options.max_hits = 10;
    options.has_threshold = true;
    options.threshold = 0.8;
    options.max_overlap = 0.25;
    struct trial trial = {image, .check = check_planting, .context = &planting};
    describe_image(&trial, image);
    add_step(&trial, &match_operation, &options);
    trials_run(&trial, 1);
}

static void subpixel_centers(void) {
    find_planted((struct match_options){.subpixel = true},
                 (struct planting){.center_tolerance = 0.03});
}

static void pyramid_finds_angles(void) {
    find_planted((struct match_options){.angles = range_of(-180, 2, 180), .search = SEARCH_PYRAMID},
                 (struct planting){.center_tolerance = 0.75, .angle_tolerance = 1.6});
}

static void subpixel_poses(void) {
    find_planted((struct match_options){.scales = range_of(0.8, 0.1, 5),
                                        .angles = range_of(0, 5, 72),
                                        .search = SEARCH_PYRAMID,
                                        .subpixel = true},
                 (struct planting){
                     .center_tolerance = 0.05, .angle_tolerance = 0.2, .scale_tolerance = 0.005});
}

static long double true_half(const struct image *image, int64_t x, int64_t y) {
    static const int weights[] = {1, 3, 3, 1};
    long double sum = 0;
    for (int tap = 0; tap < 16; tap++) {
        int64_t column = LESSER(GREATER(2 * x - 1 + tap % 4, 0), image->width - 1);
        int64_t row = LESSER(GREATER(2 * y - 1 + tap / 4, 0), image->height - 1);
        int weight = weights[tap % 4] * weights[tap / 4];
        sum += weight * (long double)image_sample(image, (uint32_t)column, (uint32_t)row, 0);
    }
    return sample_traits[image->type].is_real ? sum / 64 : floorl(sum / 64 + 0.5L);
}

// The half is both channels of the scene that is read.
static void halve_and_read_on(struct lane *lane, struct trial *trial, struct rectangle part) {
    const struct image *image = trial->image;
    uint32_t width = (image->width + 1) / 2, height = (image->height + 1) / 2;
    struct halve_task task = {
        lane->call->upload(lane, image->origin, image_bytes(image)),
        lane->call->allocate(lane, width * height * sample_traits[image->type].size),
        image->width,
        image->height,
        image->type,
        {-DBL_MAX, DBL_MAX}};
    struct scene scene = {(const void *[]){task.to, task.to}, 2, width, height, image->type, NULL};
    struct read_task read = {&scene, part, NULL};
    if (lane->error.code || !lane->call->halve(lane, &task, 1) ||
        !lane->call->read(lane, &read, 1)) {
        fail("%s: %s", trial->backend, lane->error.detail);
        return;
    }
    for (uint32_t index = 0; index < 2 * part.width * part.height; index++) {
        long double want = true_half(image, part.x + index % part.width,
                                     part.y + index / part.width % part.height);
        expect_entry(trial, (struct entry){"half", index, part.width},
                     sample_read(image->type, read.samples, index), want,
                     sample_traits[image->type].is_real ? 1e-4 : 0);
    }
}

static void halve_and_read(void) {
    bool is_wide = one_in(4);
    struct image *image = plain_image(round_choice(SAMPLE_TYPE_COUNT),
                                      is_wide ? random_between(2040, 2060) : random_size(150),
                                      random_size(is_wide ? 6 : 150), 1);
    fill(image, one_in(3) ? CONTENT_LIMITS : CONTENT_NOISE);
    struct image half = {.width = (image->width + 1) / 2, .height = (image->height + 1) / 2};
    struct rectangle part = random_roi(&half);
    struct trial trial = {.image = image};
    describe_image(&trial, image);
    for (const struct subject *subject = subjects; subject < subjects + subject_count; subject++) {
        trial.backend = subject->name;
        trial.checked = 0;
        halve_and_read_on(subject->lane, &trial,
                          part.width ? part : (struct rectangle){0, 0, half.width, half.height});
        subject->lane->call->reset(subject->lane);
    }
}

const struct test object_tests[] = {
    {"halve_and_read", halve_and_read, 8 * SAMPLE_TYPE_COUNT},
    {"subpixel_centers", subpixel_centers, SAMPLE_TYPE_COUNT},
    {"pyramid_finds_angles", pyramid_finds_angles, SAMPLE_TYPE_COUNT},
    {"subpixel_poses", subpixel_poses, 3},
    {0},
};
