/* A descriptor that the library keeps open, and that a fork child closes. See process.h. */
#ifndef CLIENT_CORE_OWNED_FD_H
#define CLIENT_CORE_OWNED_FD_H

#include "client/core/list.h"
#include "shm/core/descriptor.h"

/* Start with descriptor.fd at -1, which means that it is not open. */
struct owned_fd {
    struct descriptor descriptor;
    /*
     * All eventfds look alike, so one may name another descriptor here. If the program has closed
     * that, it is taken to have closed this one too.
     */
    const struct descriptor *witness;
    struct link in_process; /* while it is open */
};

#endif
