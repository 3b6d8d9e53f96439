/* HTTP posts through libcurl, on the event loop. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>

struct response {
    char *bytes; /* the receiver may remove those it has read */
    size_t size;
    bool ended;
    long status;       /* 0 if no whole response came */
    const char *error; /* why not */
};

/* Called when bytes have come, and at the end. It may start and close posts, its own too. */
typedef void http_receiver(void *context, struct response *response);

seedd_status http_open(void);
void http_close(void);

/* Borrows `body` until the post is closed. Returns NULL without memory. */
struct post *post_start(const char *url, const char *body, http_receiver *receive, void *context);
void post_close(struct post *post);
