/* Who may connect. Whoever is admitted can write the table, so this is the only boundary. */
#ifndef DAEMON_LOOP_ADMISSION_H
#define DAEMON_LOOP_ADMISSION_H

#include "daemon/jobs/job.h"

/* Call it once, before the event loop runs. */
void admission_init(void);

/* Stores who the peer is. If it may not come in, this tells it so and returns false. */
bool admission_check(int socket, struct peer *peer);

#endif
