/* Preloaded, it makes each sync take SYNC_DELAY_US longer. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int delayed(long call, int file) {
    usleep(atoi(getenv("SYNC_DELAY_US")));
    return syscall(call, file);
}

int fsync(int file) { return delayed(SYS_fsync, file); }
int fdatasync(int file) { return delayed(SYS_fdatasync, file); }
