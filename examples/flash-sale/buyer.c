/* Flash-sale buyers in C: a thread and a client each. */
#define _POSIX_C_SOURCE 200809L
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zklock.h>

static const char *stock_file;

static FILE *open_stock(const char *mode) {
    FILE *file = fopen(stock_file, mode);
    if (!file) err(1, "%s", stock_file);
    return file;
}

static void take_a_phone(const char *name, int64_t token) {
    int stock;
    FILE *file = open_stock("r");
    if (fscanf(file, "%d", &stock) != 1) stock = 0;
    fclose(file);
    if (stock <= 0) {
        printf("missed %s\n", name);
        return;
    }
    nanosleep(&(struct timespec){.tv_nsec = 50 * 1000 * 1000}, NULL);
    file = open_stock("w");
    fprintf(file, "%d", stock - 1);
    fclose(file);
    printf("sold %s %" PRId64 " %d\n", name, token, stock - 1);
}

static void *buy(void *order) {
    char *rest, *message;
    const char *name = strtok_r(order, " ", &rest), *path = strtok_r(NULL, "\n", &rest);
    zklock_client *client;
    zklock_mutex *mutex;
    zklock_guard *guard;
    if (zklock_client_connect(NULL, NULL, &client, &message) != ZKLOCK_OK ||
        zklock_client_mutex(client, path, &mutex, &message) != ZKLOCK_OK ||
        zklock_mutex_acquire(mutex, &guard, &message) != ZKLOCK_OK)
        errx(1, "%s: %s", name, message);

    take_a_phone(name, zklock_guard_token(guard));

    if (zklock_guard_release(guard, &message) != ZKLOCK_OK) errx(1, "%s: %s", name, message);
    zklock_guard_free(guard);
    zklock_mutex_free(mutex);
    zklock_client_close(client);
    zklock_client_free(client);
    free(order);
    return NULL;
}

/* Starts a buyer for each line that is left, and waits for them all. */
static void serve(void) {
    char order[4200];
    pthread_t buyer;
    if (!fgets(order, sizeof order, stdin)) return;
    if (pthread_create(&buyer, NULL, buy, strdup(order)) != 0) errx(1, "cannot start a thread");
    serve();
    pthread_join(buyer, NULL);
}

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "usage: buyer STOCK_FILE");
    stock_file = argv[1];
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    serve();
    return 0;
}
