// A binary heap in an array that the caller owns. The first item is one that no other precedes.
#ifndef PIXGAUGE_HEAP_H
#define PIXGAUGE_HEAP_H

#include <string.h>

#include "compute/base/common.h"

// The functions are inlined, so a constant order costs no calls.
struct heap_order {
    size_t item_size;
    bool (*precedes)(const void *a, const void *b, bool reversed);
    bool reversed;
};

// Adds `item`, which lies outside the array, to `count` others. There must be room.
SHARED void heap_add(struct heap_order order, void *items, size_t count, const void *item) {
    uint8_t *bytes = items;
    size_t size = order.item_size, hole = count;
    for (; hole && order.precedes(item, bytes + (hole - 1) / 2 * size, order.reversed);
         hole = (hole - 1) / 2)
        memcpy(bytes + hole * size, bytes + (hole - 1) / 2 * size, size);
    memcpy(bytes + hole * size, item, size);
}

// Replaces the first of `count` items. To only remove it, pass the last item and one less.
SHARED void heap_replace_first(struct heap_order order, void *items, size_t count,
                               const void *item) {
    uint8_t *bytes = items;
    size_t size = order.item_size, hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * child + 1) {
        child += child + 1 < count &&
                 order.precedes(bytes + (child + 1) * size, bytes + child * size, order.reversed);
        if (!order.precedes(bytes + child * size, item, order.reversed))
            break;
        memcpy(bytes + hole * size, bytes + child * size, size);
    }
    memmove(bytes + hole * size, item, size);
}

#endif
