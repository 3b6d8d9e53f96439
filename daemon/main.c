#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "daemon/cluster/kv.h"
#include "daemon/cluster/marks.h"
#include "daemon/config.h"
#include "daemon/etcd/etcd.h"
#include "daemon/log.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "daemon/store/database.h"
#include "proto/error.h"
#include "proto/folder.h"
#include "proto/name.h"
#include "proto/private_folder.h"
#include "proto/socket_path.h"

#define SYSTEM_STATE_FOLDER "/var/lib/seedd"
#define PRIVATE_CONFIG_NAME "seedd.conf"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: seedd [OPTION]...\n"
    "Agrees on seeds between the ranks of jobs on this node, and records what they draw.\n\n"
    "  --socket PATH    listen here (default " SYSTEM_SOCKET ")\n"
    "  --admin-socket PATH\n"
    "                   also listen here; whoever can open it administers all users' jobs\n"
    "  --state-dir DIR  keep the database here (default " SYSTEM_STATE_FOLDER ")\n"
    "  --node NAME      this node's name (default: the host name)\n"
    "  --etcd URL[,URL...]\n"
    "                   agree with other nodes through these members of an etcd cluster\n"
    "  --etcd-ca FILE, --etcd-cert FILE, --etcd-key FILE\n"
    "                   the authority to trust, and this node's certificate and key\n"
    "  --config FILE    read limits from this file\n"
    "  --private        serve only this user, in the background, and exit when idle\n"
    "  --help, --version\n";

struct arguments {
    const char *socket;
    const char *admin_socket;
    const char *state_folder;
    const char *config_file;
    bool private;
};

static struct arguments parse_arguments(int count, char **words) {
    static const struct option options[] = {{"admin-socket", required_argument, nullptr, 'a'},
                                            {"socket", required_argument, nullptr, 's'},
                                            {"state-dir", required_argument, nullptr, 'd'},
                                            {"node", required_argument, nullptr, 'n'},
                                            {"config", required_argument, nullptr, 'c'},
                                            {"etcd", required_argument, nullptr, 'e'},
                                            {"etcd-ca", required_argument, nullptr, 'A'},
                                            {"etcd-cert", required_argument, nullptr, 'C'},
                                            {"etcd-key", required_argument, nullptr, 'K'},
                                            {"private", no_argument, nullptr, 'p'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {"version", no_argument, nullptr, 'v'},
                                            {0}};
    struct arguments arguments = {};
    for (int option; (option = getopt_long(count, words, "h", options, nullptr)) != -1;) {
        switch (option) {
        case 's':
            arguments.socket = optarg;
            break;
        case 'a':
            arguments.admin_socket = optarg;
            break;
        case 'd':
            arguments.state_folder = optarg;
            break;
        case 'n':
            config.node = optarg;
            break;
        case 'c':
            arguments.config_file = optarg;
            break;
        case 'e':
            config.etcd.endpoints = optarg;
            break;
        case 'A':
            config.etcd.authority = optarg;
            break;
        case 'C':
            config.etcd.certificate = optarg;
            break;
        case 'K':
            config.etcd.key = optarg;
            break;
        case 'p':
            arguments.private = true;
            break;
        case 'h':
        case 'v':
            fputs(option == 'h' ? usage : "seedd " SEEDD_VERSION "\n", stdout);
            exit(EXIT_SUCCESS);
        default:
            exit(EXIT_USAGE);
        }
    }
    if (optind < count || (arguments.private && (arguments.socket || arguments.admin_socket))) {
        log_line("%s; see --help", optind < count ? "it takes only options"
                                                  : "a private daemon's socket is in its folder");
        exit(EXIT_USAGE);
    }
    return arguments;
}

/* Lets go of everything that the client which started it had, except the start lock. */
static seedd_status detach(int *start_lock) {
    closefrom(START_LOCK_DESCRIPTOR + 1);
    if (fcntl(START_LOCK_DESCRIPTOR, F_GETFD) >= 0)
        *start_lock = START_LOCK_DESCRIPTOR;
    if (daemon(1, 1) != 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot go to the background: %s", strerror(errno));
    /* If the client is a systemd service, these are about it. */
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    return SEEDD_OK;
}

/* From inside its folder, the socket's path is short whatever the folder's is. */
static seedd_status enter_private_folder(struct arguments *arguments) {
    char chosen[PATH_MAX];
    if (!arguments->state_folder)
        TRY(private_folder_choose(chosen));
    const char *path = arguments->state_folder ? arguments->state_folder : chosen;
    int folder;
    TRY(folder_create(path, 0700));
    TRY(private_folder_open(path, &folder));
    int error = fchdir(folder) == 0 ? 0 : errno;
    close(folder);
    if (error)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot enter %s: %s", path, strerror(error));
    arguments->state_folder = ".";
    arguments->socket = SOCKET_NAME;
    if (!arguments->config_file && access(PRIVATE_CONFIG_NAME, F_OK) == 0)
        return config_read(PRIVATE_CONFIG_NAME);
    return SEEDD_OK;
}

static void raise_open_files_limit(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    config.open_files = files.rlim_cur;
}

static seedd_status run(struct arguments arguments) {
    int start_lock = -1;
    TRY(name_check(config.node, "node"));
    if (arguments.config_file)
        TRY(config_read(arguments.config_file));
    if (arguments.private && !listeners_come_from_systemd())
        TRY(detach(&start_lock));
    if (arguments.private)
        TRY(enter_private_folder(&arguments));
    const char *socket = arguments.socket ? arguments.socket : SYSTEM_SOCKET;
    TRY(socket_path_address(socket, &(struct sockaddr_un){}));

    TRY(etcd_open());
    if (kv_is_configured())
        mark_store = &cluster_marks;

    /* The database's lock comes first: it keeps a second daemon away from the socket too. */
    TRY(database_open(arguments.state_folder ? arguments.state_folder : SYSTEM_STATE_FOLDER));
    struct listener listeners[LISTENER_ROLES];
    seedd_status status =
        listeners_open(listeners, socket, arguments.private ? 0600 : 0666, arguments.admin_socket);
    if (status == SEEDD_OK) {
        if (start_lock >= 0)
            flock(start_lock, LOCK_UN);
        status = server_run(listeners, arguments.private);
    }
    database_close();
    return status;
}

int main(int count, char **words) {
    static struct utsname host;
    uname(&host);
    config.node = host.nodename;
    config.started = time(nullptr);
    struct arguments arguments = parse_arguments(count, words);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    raise_open_files_limit();
    if (run(arguments) == SEEDD_OK)
        return EXIT_SUCCESS;
    log_at(LOG_ERR, "%s", seedd_error_message());
    return EXIT_FAILURE;
}
