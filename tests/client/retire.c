#include "tests/client/retire.h"

#include "shm/core/table.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <unistd.h>

void retire(struct daemon *daemon)
{
    struct table table;
    int fd = open(scratch_printf("%s/table", daemon->dir), O_RDWR | O_CLOEXEC);

    REQUIRE(fd >= 0 && table_attach(&table, fd) == 0);
    daemon->damaged = true;
    table_retire(&table, RETIRED_BY_OPERATOR);
    table_detach(&table);
    close(fd);
}
