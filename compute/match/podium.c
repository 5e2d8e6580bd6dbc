#include "compute/match/podium.h"

#include <string.h>

bool cell_add(struct cell_index *index, struct arena *arena, uint32_t column, uint32_t row) {
    uint32_t *link = LIST_PUSH(&index->links, arena, uint32_t);
    uint32_t *head = cell_head(index, column, row);
    if (!link)
        return false;
    *link = *head;
    *head = (uint32_t)index->links.count;
    return true;
}

void podium_reset(struct podium *podium, struct hunt *hunt) {
    podium->hunt = hunt;
    podium->cell = hunt->largest;
    hunt->hits.count = podium->boxes.count = podium->index.links.count = 0;
    memset(podium->index.heads, 0, sizeof podium->index.heads);
}

bool podium_is_crowded(struct podium *podium, struct sighting sighting) {
    const struct rectangle *boxes = podium->boxes.items;
    struct rectangle box = hunt_box(podium->hunt, sighting);
    double max_overlap = podium->hunt->options->max_overlap;
    uint32_t column = box.x / podium->cell.width, row = box.y / podium->cell.height;
    for (uint32_t cell = 0; max_overlap < 1 && cell < 9; cell++) {
        for (uint32_t number =
                 *cell_head(&podium->index, column + cell % 3 - 1, row + cell / 3 - 1);
             number; number = cell_next(&podium->index, number)) {
            if (boxes_crowd(box, boxes[number - 1], max_overlap))
                return true;
        }
    }
    return false;
}

bool podium_keep(struct podium *podium, struct sighting sighting) {
    struct arena *arena = &podium->hunt->party->arena;
    struct sighting *hit = LIST_PUSH(&podium->hunt->hits, arena, struct sighting);
    struct rectangle *box = LIST_PUSH(&podium->boxes, arena, struct rectangle);
    if (!hit || !box)
        return false;
    *hit = sighting;
    *box = hunt_box(podium->hunt, sighting);
    return cell_add(&podium->index, arena, box->x / podium->cell.width,
                    box->y / podium->cell.height);
}
