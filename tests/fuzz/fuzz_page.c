/* A rank scribbles on its page, and the daemon reports on it, live and from the history. */
#include <sys/mman.h>
#include <unistd.h>

#include "proto/page.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/rig.h"

enum {
    RECORDS = 4, /* of each kind, that are scribbled on */
    /* Larger counts are legal, and take seconds under the sanitizers. */
    QUICK_COUNT = 4096
};

static void scribble(struct page *page, struct input *input) {
    const struct {
        void *start;
        size_t bytes;
    } regions[] = {{&page->header, sizeof page->header},
                   {page->recent, RECORDS * sizeof *page->recent},
                   {page->streams, RECORDS * sizeof *page->streams},
                   {page->marks, RECORDS * sizeof *page->marks},
                   {page->row_spans, RECORDS * sizeof *page->row_spans},
                   {page->names, 16}};
    uint8_t choice = take_byte(input);
    size_t region = choice % (sizeof regions / sizeof *regions);
    size_t width = 1U << choice / 8 % 4;
    size_t at = take_number(input, 2) % regions[region].bytes / width * width;
    uint64_t value = take_value(input);
    memcpy((char *)regions[region].start + at, &value, width);
}

static void make_whole(struct page_draw *draw) {
    if (draw->ndim <= PAGE_DIMS)
        draw->check = page_draw_check(draw);
}

static void report(void) {
    Wire__Show show = WIRE__SHOW__INIT;
    show.name = "test";
    Wire__Export export = WIRE__EXPORT__INIT;
    export.job = show.name;
    rig_ask(1, WIRE__REQUEST__BODY_SHOW, &show, -1);
    rig_ask(1, WIRE__REQUEST__BODY_TRACE, &show, -1);
    rig_ask(1, WIRE__REQUEST__BODY_EXPORT_RUN, &export, -1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rig_begin();
    int fd = rig_make_page();
    rig_join(0, 0, 1, false);
    rig_ask(0, WIRE__REQUEST__BODY_ATTACH, &(Wire__Empty)WIRE__EMPTY__INIT, fd);
    struct page *page = mmap(nullptr, sizeof *page, PROT_WRITE, MAP_SHARED, fd, 0);
    require(page != MAP_FAILED);
    struct input input = {data, size};
    bool torn = take_byte(&input) >= 224;
    while (input.size > 0)
        scribble(page, &input);
    for (int at = 0; !torn && at < RECORDS; at++) {
        make_whole(&page->recent[at]);
        make_whole(&page->streams[at].last);
    }
    if (page->header.stream_count <= LIMIT_STREAMS)
        page->header.stream_count %= QUICK_COUNT;
    if (page->header.mark_count <= PAGE_MARKS)
        page->header.mark_count %= QUICK_COUNT;
    report();
    rig_hang_up(0);
    report();
    munmap(page, sizeof *page);
    close(fd);
    rig_end();
    return 0;
}
