/* Takes a lock, prints its fencing token and releases it.
 *
 *     cc lock.c $(pkg-config --cflags --libs zklock) -o lock && ./lock
 */
#include <inttypes.h>
#include <stdio.h>
#include <zklock.h>

int main(void) {
    zklock_client *client = NULL;
    zklock_mutex *mutex = NULL;
    zklock_guard *guard = NULL;
    char *message = NULL;

    /* No hosts: use ZKLOCK_HOSTS, or else 127.0.0.1:2181. */
    zklock_code code = zklock_client_connect(NULL, NULL, &client, &message);
    if (code == ZKLOCK_OK) code = zklock_client_mutex(client, "/examples/c", &mutex, &message);
    if (code == ZKLOCK_OK) code = zklock_mutex_acquire_timeout(mutex, 30000, &guard, &message);
    if (code == ZKLOCK_OK) {
        printf("holding %s with token %" PRId64 "\n", zklock_mutex_path(mutex), zklock_guard_token(guard));
        code = zklock_guard_release(guard, &message);
    }
    if (code != ZKLOCK_OK) fprintf(stderr, "%s: %s\n", zklock_code_name(code), message);

    zklock_message_free(message);
    zklock_guard_free(guard);
    zklock_mutex_free(mutex);
    zklock_client_close(client);
    zklock_client_free(client);
    return code == ZKLOCK_OK ? 0 : 1;
}
