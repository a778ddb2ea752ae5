/*
 * What the sentinel does. It begins as a fork of the wrapper and then becomes the program
 * hf-sentinel, so both have this code.
 */
#ifndef PROCESS_SENTINEL_LOOP_H
#define PROCESS_SENTINEL_LOOP_H

#include <stdbool.h>

/* The sentinel's only descriptors. */
enum {
    SENTINEL_SOCKET_FD = 0,
    SENTINEL_SIGNAL_FD = 1,
};

/* Every message is one byte. A report is a signal's number, and a question and its answer are 0. */
bool sentinel_send(int fd, unsigned char byte);

/* Reports signals until it has answered one question. False once the wrapper has gone. */
bool sentinel_serve(void);

#endif
