/* The format in etcd, which is permanent. */
#include "cluster/keeper/format.h"
#include "common/mode.h"
#include "tests/support/harness.h"

static struct path parsed(const char *key)
{
    struct path path;

    format_parse_path(etcd_text(key), "/p", &path);
    return path;
}

TEST(version_1_is_written_as_it_is_described)
{
    struct path_text path;
    struct value_text value;

    ck_assert_str_eq(format_host_path(&path, "/p", 0xab).data, "/p/hosts/00000000000000ab");
    ck_assert_str_eq(format_report_path(&path, "/p", 0xab).data, "/p/waits/00000000000000ab");
    ck_assert_str_eq(format_tokens_path(&path, "/p").data, "/p/tokens");
    ck_assert_str_eq(
        format_entry_path(&path, "/p", (const unsigned char *)"a/b", 3, (struct entry_id){1, 2})
            .data,
        "/p/locks/a%2Fb/0000000000000001-0000000000000002");
    ck_assert_str_eq(format_entry_value(&value, (struct entry_value){127, true, 345}).data,
                     "v=1 modes=127 try=1 busy=345");
    ck_assert_str_eq(format_host_value(&value, 10000, "web1").data, "v=1 ttl_ms=10000 name=web1");
}

TEST(a_name_has_one_spelling)
{
    static const char *const others[] = {
        "/p/locks/%41/x", "/p/locks/%2f/x",
        "/p/locks/%2",    "/p/locks//x",
        "/p/locks/a",     "/p/locks/a b/x",
        "/px/locks/a/x",  "/p/hosts/1",
        "/p/tokens/",     "/p/hosts/0000000000000000",
    };
    const char *longest = memset(scratch_alloc(CLUSTER_NAME_MAX + 1), 'n', CLUSTER_NAME_MAX);

    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(parsed(others[i]).kind == PATH_OTHER, "%s was taken", others[i]);
    for (unsigned byte = 0; byte < 256; byte++) {
        unsigned char name = (unsigned char)byte;
        struct path_text text;
        struct path path =
            parsed(format_entry_path(&text, "/p", &name, 1, (struct entry_id){1, 2}).data);

        REQUIRE(path.kind == PATH_ENTRY && path.name_length == 1 && path.name[0] == name);
        REQUIRE(path.id.incarnation == 1 && path.id.serial == 2);
    }
    REQUIRE(parsed(scratch_printf("/p/locks/%s/x", longest)).kind == PATH_ENTRY);
    REQUIRE(parsed(scratch_printf("/p/locks/%sn/x", longest)).kind == PATH_OTHER);
    REQUIRE(parsed("/p/locks/a/0000000000000001-0000000000000002/x").id.incarnation == 0);
}

TEST(a_value_that_cannot_be_read_counts_as_the_strongest_mode)
{
    static const char *const unreadable[] = {
        "",           "v=1",           "v=11 modes=1", "v=1 modes=0",
        "v=1 modes=", "v=1 modes=256", "v=1 modes=-1", "v=1 modes=18446744073709551617",
    };
    struct entry_value value;
    struct host_value host;

    for (size_t i = 0; i < COUNT_OF(unreadable); i++)
        REQUIRE(!format_parse_entry(etcd_text(unreadable[i]), &value) && value.modes == 0x80);
    REQUIRE(format_parse_entry(etcd_text("v=1 modest=9 modes=3 new"), &value) && value.modes == 3);
    format_parse_host(etcd_text("v=1 name=\033[2J"), &host);
    ck_assert_uint_eq(host.ttl_ms, 0);
    REQUIRE(strchr(host.name, '\033') == NULL);
}

TEST(the_modes_that_a_set_covers_add_no_conflict)
{
    for (unsigned modes = 0; modes <= ALL_MODES; modes++) {
        REQUIRE((modes & ~modes_covered(modes)) == 0);
        REQUIRE(modes_conflicts(modes_covered(modes)) == modes_conflicts(modes));
    }
    ck_assert_uint_eq(modes_covered(0), 0);
    ck_assert_uint_eq(modes_covered(mode_bit(MODE_EXCLUSIVE)), 0x7f);
}
