// Where the daemon listens, and where its store is.
#ifndef PIXGAUGE_SERVER_ADDRESSES_H
#define PIXGAUGE_SERVER_ADDRESSES_H

#include <netdb.h>
#include <stdbool.h>

struct address {
    const char *text;
    struct sockaddr_storage socket;
    socklen_t size;
    bool is_local; // Loopback, or a Unix socket.
};

// Of a Redis or Valkey server. With port 0 the store is this process's memory.
struct store_address {
    char host[256], user[256], password[1024];
    unsigned port, database;
};

// Each fills a zeroed address and returns NULL, or says what it expected. `text` must outlast it.
const char *address_parse(const char *text, struct address *address);
const char *store_address_parse(const char *text, struct store_address *store);

#endif
