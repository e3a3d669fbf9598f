/* One thread runs three jobs that need the same lock. It waits for grants and losses only in poll(). */
#define _POSIX_C_SOURCE 200809L
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <zklock.h>

enum { JOBS = 3, WORK_MS = 20 };

static char *message;

static void check(zklock_code code) {
    if (code != ZKLOCK_OK) errx(1, "%s: %s", zklock_code_name(code), message);
}

int main(void) {
    zklock_client *client;
    zklock_mutex *mutex;
    check(zklock_client_connect(NULL, NULL, &client, &message));
    check(zklock_client_mutex(client, "/examples/event-loop", &mutex, &message));

    /* A slot for each job's grant, and a last one for the holder's loss. poll() skips those that are -1. */
    struct pollfd events[JOBS + 1], *loss = &events[JOBS];
    zklock_pending *pending[JOBS];
    for (int slot = 0; slot <= JOBS; slot++) events[slot] = (struct pollfd){.fd = -1, .events = POLLIN};
    for (int job = 0; job < JOBS; job++)
        check(zklock_mutex_start_acquire(mutex, zklock_owner_new(), 30000, &events[job].fd, &pending[job],
                                         &message));

    zklock_guard *guard = NULL;
    for (int finished = 0; finished < JOBS;) {
        /* The timeout stands for the holder's work. */
        int ready = poll(events, JOBS + 1, guard ? WORK_MS : -1);
        if (ready < 0) err(1, "poll");
        if (loss->revents) check(zklock_guard_loss(guard, &message));
        if (ready == 0) {
            check(zklock_guard_release_nowait(guard, &message));
            loss->fd = -1;
            zklock_guard_free(guard);
            guard = NULL;
            finished++;
        }
        for (int job = 0; job < JOBS; job++) {
            if (!events[job].revents) continue;
            zklock_guard *granted;
            zklock_code code = zklock_pending_take(pending[job], &granted, &message);
            if (code == ZKLOCK_NOT_READY) continue;
            check(code);
            if (guard) check(zklock_guard_loss(guard, &message));
            guard = granted;
            events[job].fd = -1;
            zklock_pending_free(pending[job]);
            check(zklock_guard_loss_fd(guard, &loss->fd, &message));
            printf("job %d holds with token %" PRId64 "\n", job, zklock_guard_token(guard));
        }
    }

    zklock_mutex_free(mutex);
    zklock_client_close(client);
    zklock_client_free(client);
    return 0;
}
