#include "server/assets.h"

#include <stdlib.h>
#include <string.h>

// X(symbol, path, content type, file in the source tree)
#define ASSET_TABLE(X)                                                                             \
    X(openapi, "/openapi.yaml", "application/yaml", "api/openapi.yaml")                            \
    X(index, "/", "text/html; charset=utf-8", "server/page/index.html")                            \
    X(style, "/page/style.css", "text/css", "server/page/style.css")                               \
    X(logo, "/page/logo.svg", "image/svg+xml", "server/page/logo.svg")                             \
    X(api, "/page/api.js", "text/javascript", "server/page/api.js")                                \
    X(card, "/page/card.js", "text/javascript", "server/page/card.js")                             \
    X(main, "/page/main.js", "text/javascript", "server/page/main.js")                             \
    X(stage, "/page/stage.js", "text/javascript", "server/page/stage.js")                          \
    X(tables, "/page/tables.js", "text/javascript", "server/page/tables.js")                       \
    X(icon, "/samples/icon.png", "image/png", "samples/icon.png")                                  \
    X(screen, "/samples/screen.png", "image/png", "samples/screen.png")

#define EMBED(symbol, path, type, file)                                                            \
    __asm__(".pushsection .rodata /* " ASSET_DIGEST " */\n"                                        \
            "asset_" #symbol ": .incbin \"" SOURCE_DIRECTORY "/" file "\"\n"                       \
            "asset_end_" #symbol ": .popsection");                                                 \
    extern const char asset_##symbol[], asset_end_##symbol[];
ASSET_TABLE(EMBED)

#define ROW(symbol, path, type, file) {path, type, asset_##symbol, asset_end_##symbol},
static const struct asset {
    const char *path, *content_type, *start, *end;
} assets[] = {ASSET_TABLE(ROW)};

static const struct asset *find_asset(const char *path) {
    for (const struct asset *asset = assets; asset < assets + COUNT_OF(assets); asset++)
        if (strcmp(asset->path, path) == 0)
            return asset;
    return NULL;
}

bool asset_exists(const char *path) {
    return find_asset(path);
}

struct reply asset_reply(const char *path) {
    const struct asset *asset = find_asset(path);
    size_t size = (uintptr_t)asset->end - (uintptr_t)asset->start;
    char *copy = malloc(size);
    if (!copy)
        return reply_no_memory();
    return (struct reply){200, asset->content_type,
                          .body = {memcpy(copy, asset->start, size), size}};
}
