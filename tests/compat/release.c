#include "tests/compat/release.h"

#include "tests/support/harness.h"

#include <stdlib.h>

const char *release_path(const char *name)
{
    const char *directory = getenv("RELEASE_BUILD");

    if (directory == NULL)
        FAIL("RELEASE_BUILD is not set; run these tests with tests/compat/run");
    return scratch_printf("%s/%s", directory, name);
}

void daemon_launch_release(struct daemon *daemon)
{
    daemon->argv[0] = release_path("holdfastd");
    daemon_launch(daemon);
}

void daemon_launch_current(struct daemon *daemon)
{
    daemon->argv[0] = build_path("holdfastd");
    daemon_launch(daemon);
}
