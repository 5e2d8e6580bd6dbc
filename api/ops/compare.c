#include "compute/ops/compare.h"
#include "api/endpoint.h"

static const struct parameter parameters[] = {
    {"tolerance", parse_number, offsetof(struct compare_options, tolerance), 0, DBL_MAX,
     .expected = "a number, 0 or more"},
    {"peak", parse_number, offsetof(struct compare_options, peak), DBL_MIN, DBL_MAX,
     .expected = "a number above 0"},
    {0},
};

static bool bind(struct request *request, void *options) {
    struct part *reference = request_part(request, ROLE_REFERENCE, 0);
    if (!reference)
        return FAIL(&request->error, ERROR_MISSING_IMAGE,
                    "compare needs a reference, as in curl -F image=@a.png -F reference=@b.png.");
    ((struct compare_options *)options)->reference = &reference->image;
    return true;
}

static void write_result(const struct answer *answer, struct json list) {
    const struct compare_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        const struct compare_channel *channel = &result->channels[index];
        struct rectangle box = channel->changed_box;
        struct json object = json_object(list, NULL);
        json_integer(object, "count", channel->count);
        json_quantity(object, "l1", channel->l1);
        json_real(object, "l2", channel->l2);
        json_real(object, "linf", channel->linf);
        json_real(object, "mse", channel->mse);
        json_real(object, "psnr", channel->psnr);
        json_integer(object, "changed", channel->changed);
        if (channel->changed)
            json_reals(object, "changed_box", (double[]){box.x, box.y, box.width, box.height}, 4);
        else
            json_null(object, "changed_box");
    }
}

const struct endpoint compare_endpoint = {
    .name = "compare",
    .operation = &compare_operation,
    .parameters = parameters,
    .options_size = sizeof(struct compare_options),
    .roles = 1U << ROLE_REFERENCE,
    .bind = bind,
    .write = write_result,
};
