#include "daemon/etcd/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <uv.h>

#include "daemon/config.h"
#include "proto/error.h"

#define CURL_LIBRARY "libcurl.so.4"
#define CURL_FUNCTIONS(X)                                                                          \
    X(easy_cleanup)                                                                                \
    X(easy_getinfo)                                                                                \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_strerror)                                                                               \
    X(multi_add_handle)                                                                            \
    X(multi_assign)                                                                                \
    X(multi_cleanup)                                                                               \
    X(multi_info_read)                                                                             \
    X(multi_init)                                                                                  \
    X(multi_remove_handle)                                                                         \
    X(multi_setopt)                                                                                \
    X(multi_socket_action)                                                                         \
    X(global_init)

enum {
    LARGEST_RESPONSE_BYTES = 512 << 20,
    IDLE_CONNECTIONS = 4
};

/* Loaded on demand: its thirty libraries would double the memory of a daemon without etcd. */
static struct {
#define X(name) typeof(curl_##name) *(name);
    CURL_FUNCTIONS(X)
#undef X
} curl;

struct post {
    LIST_ENTRY(post) all;
    CURL *handle;
    struct response response;
    size_t capacity;
    bool has_news;
    http_receiver *receive;
    void *context;
    char error[CURL_ERROR_SIZE];
};

static CURLM *multi;
static uv_timer_t timer;
static LIST_HEAD(, post) posts;

/* A member without a leader then ends its watches, instead of leaving them silent. */
static struct curl_slist needs_leader = {"Grpc-Metadata-Hasleader: true", nullptr};
static struct curl_slist headers = {"Expect:", &needs_leader};

static size_t on_bytes(char *bytes, size_t one, size_t count, void *context) {
    (void)one;
    struct post *post = context;
    struct response *response = &post->response;
    size_t size = response->size + count;
    if (size > post->capacity) {
        char *larger =
            size <= LARGEST_RESPONSE_BYTES ? realloc(response->bytes, 2 * size) : nullptr;
        if (!larger)
            return 0;
        response->bytes = larger;
        post->capacity = 2 * size;
    }
    memcpy(response->bytes + response->size, bytes, count);
    response->size = size;
    post->has_news = true;
    return count;
}

static struct post *find_news(void) {
    struct post *post;
    LIST_FOREACH(post, &posts, all) {
        if (post->has_news)
            break;
    }
    return post;
}

/* Receivers run after libcurl has returned, since it must not be entered twice. */
static void advance(curl_socket_t socket, int events) {
    curl.multi_socket_action(multi, socket, events, &(int){0});
    struct post *post;
    for (CURLMsg *end; (end = curl.multi_info_read(multi, &(int){0}));) {
        curl.easy_getinfo(end->easy_handle, CURLINFO_PRIVATE, &post);
        post->has_news = post->response.ended = true;
        if (end->data.result == CURLE_OK)
            curl.easy_getinfo(post->handle, CURLINFO_RESPONSE_CODE, &post->response.status);
        post->response.error = *post->error ? post->error : curl.easy_strerror(end->data.result);
    }
    while ((post = find_news())) {
        post->has_news = false;
        post->receive(post->context, &post->response);
    }
}

static void on_ready(uv_poll_t *watch, int error, int events) {
    uv_os_fd_t socket;
    uv_fileno((uv_handle_t *)watch, &socket);
    advance(socket, (error ? CURL_CSELECT_ERR : 0) | (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                        (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static int watch_socket(CURL *handle, curl_socket_t socket, int wanted, void *unused, void *watch) {
    (void)handle;
    (void)unused;
    if (wanted == CURL_POLL_REMOVE) {
        if (watch)
            uv_close(watch, free_handle);
        return 0;
    }
    if (!watch) {
        watch = malloc(sizeof(uv_poll_t));
        if (!watch || uv_poll_init_socket(uv_default_loop(), watch, socket) != 0) {
            free(watch);
            return 0; /* its task loses patience, and tries again */
        }
        curl.multi_assign(multi, socket, watch);
    }
    uv_poll_start(watch,
                  (wanted & CURL_POLL_IN ? UV_READABLE : 0) |
                      (wanted & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_ready);
    return 0;
}

static void on_timer(uv_timer_t *unused) {
    (void)unused;
    advance(CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *unused, long milliseconds, void *context) {
    (void)unused;
    (void)context;
    return milliseconds < 0 ? uv_timer_stop(&timer)
                            : uv_timer_start(&timer, on_timer, milliseconds, 0);
}

seedd_status http_open(void) {
    void *library = dlopen(CURL_LIBRARY, RTLD_NOW);
    bool loaded = library != nullptr;
#define X(name) loaded = loaded && (curl.name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(X)
#undef X
    if (!loaded)
        return FAIL(SEEDD_ERROR_SYSTEM, "--etcd needs libcurl: %s", dlerror());
    if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(multi = curl.multi_init()))
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot start libcurl");
    uv_timer_init(uv_default_loop(), &timer);
    curl.multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl.multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl.multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
    return SEEDD_OK;
}

void http_close(void) {
    curl.multi_cleanup(multi);
}

struct post *post_start(const char *url, const char *body, http_receiver *receive, void *context) {
    struct post *post = calloc(1, sizeof *post);
    CURL *handle = post ? curl.easy_init() : nullptr;
    if (!handle) {
        free(post);
        return nullptr;
    }
    *post = (struct post){.handle = handle, .receive = receive, .context = context};
    LIST_INSERT_HEAD(&posts, post, all);
    curl.easy_setopt(handle, CURLOPT_URL, url);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDS, body);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, &headers);
    curl.easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl.easy_setopt(handle, CURLOPT_PROXY, "");
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_bytes);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, post);
    curl.easy_setopt(handle, CURLOPT_PRIVATE, post);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, post->error);
    curl.easy_setopt(handle, CURLOPT_SSLCERT, config.etcd.certificate);
    curl.easy_setopt(handle, CURLOPT_SSLKEY, config.etcd.key);
    if (config.etcd.authority) {
        curl.easy_setopt(handle, CURLOPT_CAINFO, config.etcd.authority);
        curl.easy_setopt(handle, CURLOPT_CAPATH, nullptr);
    }
    curl.multi_add_handle(multi, handle);
    return post;
}

void post_close(struct post *post) {
    if (!post)
        return;
    LIST_REMOVE(post, all);
    curl.multi_remove_handle(multi, post->handle);
    curl.easy_cleanup(post->handle);
    free(post->response.bytes);
    free(post);
}
