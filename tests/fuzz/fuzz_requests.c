/* Four clients send requests of every kind, hang up, and see the daemon restart. */
#include <unistd.h>

#include "tests/fuzz/messages.h"
#include "tests/fuzz/rig.h"

enum action {
    ACTION_JOIN,
    ACTION_ATTACH,
    ACTION_HANG_UP,
    ACTION_RESTART,
    ACTION_RAW,
    ACTION_REQUEST, /* and all that follow */
    ACTIONS = 16
};

static void send_request(int client, struct input *input) {
    const ProtobufCMessageDescriptor *type = &wire__request__descriptor;
    struct packed request = {0}, blob = {0};
    messages_make_field(input, &type->fields[take_byte(input) % type->n_fields], &request);
    uint8_t choice = take_byte(input);
    if (choice & 1)
        messages_make(input, &wire__marks__descriptor, &blob);
    static uint8_t large[20000];
    struct frame_extras extras = {.blob = blob.bytes, .blob_bytes = blob.size};
    if (choice == 2)
        extras = (struct frame_extras){.blob = large, .blob_bytes = sizeof large};
    while (choice >= 240 && extras.descriptor_count <= choice / 2 % 2)
        extras.descriptors[extras.descriptor_count++] = rig_make_page();
    rig_send(client, request.bytes, request.size, &extras);
    for (size_t at = 0; at < extras.descriptor_count; at++)
        close(extras.descriptors[at]);
}

static void act(int client, enum action action, struct input *input) {
    if (action == ACTION_JOIN) {
        uint8_t choice = take_byte(input);
        rig_join(client, client % (choice % 3 + 1), choice % 3 + 1, choice >= 224);
    } else if (action == ACTION_ATTACH) {
        int page = rig_make_page();
        rig_ask(client, WIRE__REQUEST__BODY_ATTACH, &(Wire__Empty)WIRE__EMPTY__INIT, page);
        close(page);
    } else if (action == ACTION_HANG_UP) {
        rig_hang_up(client);
    } else if (action == ACTION_RESTART) {
        rig_restart();
    } else if (action == ACTION_RAW) {
        struct input raw = take_part(input, take_byte(input));
        rig_send(client, raw.data, raw.size, &(struct frame_extras){});
    } else {
        send_request(client, input);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rig_begin();
    for (struct input input = {data, size}; input.size > 0;) {
        uint8_t choice = take_byte(&input);
        act(choice % RIG_CLIENTS, choice / RIG_CLIENTS % ACTIONS, &input);
    }
    rig_end();
    return 0;
}
