/* Watches, and can disturb, this process's calls on sockets and on the table's memory. */
#ifndef TESTS_CLIENT_SESSION_SPY_H
#define TESTS_CLIENT_SESSION_SPY_H

#include "protocol/message.h"

#include <stdatomic.h>
#include <stdbool.h>

extern struct spy {
    atomic_uint connects;      /* calls of connect that have returned */
    struct message_head hello; /* the last one sent */
    bool drops_descriptors;    /* the kernel delivers none, as under a security module's veto */
    bool loses_answers;        /* they are read, but the caller is told that its time ran out */
    void (*after_receive)(void);
    void (*before_unback)(void); /* runs once */
} spy;

#endif
