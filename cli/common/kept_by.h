/*
 * Which processes keep a session's locks. The daemon may not look into other users' processes, so
 * the tool does, with the caller's own rights, and adds what it finds to the daemon's rows.
 */
#ifndef CLI_COMMON_KEPT_BY_H
#define CLI_COMMON_KEPT_BY_H

/*
 * Returns the line of a listing. If its session is kept or retired, the result is a copy with the
 * field "kept_by" added, and is valid until the next call. /proc is searched once, at the first.
 */
const char *kept_by_add(const char *line);

#endif
