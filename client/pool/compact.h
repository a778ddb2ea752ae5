/*
 * Emptying a session's highest chunks and giving them back. What is still in use there moves to the
 * chunks that stay, so a few long-lived locks cannot pin the room that a burst once took.
 *
 * The caller must leave room for all that is in use. Each call returns false if a stuck latch kept
 * it from giving back all that was asked.
 */
#ifndef CLIENT_POOL_COMPACT_H
#define CLIENT_POOL_COMPACT_H

#include "client/core/session.h"

/* Keeps the first so many groups of entries. Pointers to entries do not survive this. */
bool compact_entries(hf_session *s, uint32_t keep);

/* Keeps the lowest so many chunks of name cells. */
bool compact_names(hf_session *s, uint32_t keep);

#endif
