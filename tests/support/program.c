#include "tests/support/program.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/ranks.h"

static void become_program(int output, void *words) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(*(char **)words, words);
    abort();
}

struct program_result program_run(const char *const *words) {
    static char *output;
    int file = memfd_create("output", MFD_CLOEXEC);
    int status;
    require(waitpid(rank_start(file, become_program, (void *)words), &status, 0) > 0);
    off_t size = lseek(file, 0, SEEK_END);
    free(output);
    output = calloc(1, size + 1);
    require(pread(file, output, size, 0) == size && close(file) == 0);
    if (!WIFEXITED(status))
        fputs(output, stderr);
    require(WIFEXITED(status));
    return (struct program_result){WEXITSTATUS(status), output};
}

json_t *seedctl_json(const char *command, const char *argument) {
    static json_t *answer;
    json_decref(answer);
    struct program_result result = SEEDCTL("--json", command, argument);
    answer = result.exit_code == 0 ? json_loads(result.output, 0, nullptr) : nullptr;
    require(answer || result.exit_code != 0);
    return answer;
}

const char *json_at(json_t *root, const char *path) {
    static char text[4096];
    char keys[256];
    snprintf(keys, sizeof keys, "%s", path);
    for (char *rest = keys, *key; (key = strsep(&rest, "."));)
        root = json_is_array(root) ? json_array_get(root, strtoul(key, nullptr, 10))
                                   : json_object_get(root, key);
    if (json_is_string(root))
        return json_string_value(root);
    text[json_dumpb(root, text, sizeof text - 1, JSON_COMPACT | JSON_ENCODE_ANY) % sizeof text] = 0;
    return text;
}

json_t *seedctl_await(const char *command, const char *argument, const char *path,
                      const char *value) {
    for (;; usleep(10000)) {
        json_t *answer = seedctl_json(command, argument);
        if (strcmp(json_at(answer, path), value) == 0)
            return answer;
    }
}
