/*
 * Long listings come in pages, so that a slow reader does not occupy a worker thread. If more
 * follow, a page's last line is {"next": CURSOR}: ask again with that as "cursor".
 */
#ifndef DAEMON_REPORT_PAGE_H
#define DAEMON_REPORT_PAGE_H

#include "daemon/report/handler.h"

enum {
    PAGE_BYTES = 1 << 20 /* which take tens of milliseconds */
};

/* The place that the query's cursor names, or 0. Fails the query if that is of another table. */
uint32_t page_start(struct query *query);

/* Ends the page, with a cursor for that place. */
void page_put_next(struct query *query, uint32_t place);

#endif
