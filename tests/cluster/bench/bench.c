/* The benchmark of cluster keys runs, and cleans up. Nothing here judges a speed. */
#include "tests/cluster/support/etcd.h"

#include <stdlib.h>
#include <string.h>

#define BENCH(...) RUN(build_path("bench/cluster/holdfast-cluster-bench"), __VA_ARGS__)

TEST(each_kind_of_workload_gives_its_figures)
{
    etcd_new("http"); /* only to skip the test if there is none */
    setenv("PATH", scratch_printf("%s:%s", build_path("tools"), getenv("PATH")), true);
    setenv("TMPDIR", scratch_dir(), true);

    struct program *bench =
        BENCH("--quick", "cached", "first", "contention", "deadlock", "capacity", "*-2");

    ck_assert_msg(bench->status == 0, "%s", bench->err);
    ck_assert_ptr_nonnull(strstr(bench->out, "| that of one `holdfast-etcd`"));
    ck_assert_ptr_null(strstr(bench->out, "nan"));
    ck_assert_ptr_null(strstr(RUN("ls", scratch_dir())->out, "holdfast-bench"));
}

TEST(an_unknown_workload_is_refused_with_a_list)
{
    struct program *bench = BENCH("nothing");

    ck_assert_int_eq(bench->status, 2);
    ck_assert_ptr_nonnull(strstr(bench->err, "  contention\n"));
}
