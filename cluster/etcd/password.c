#include "cluster/etcd/password.h"

#include "daemon/base/small_file.h"

static bool is_one_line_of_text(const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t character;

        length = text_decode(text + at, size - at, &character);
        if (length == 0 || character == '\0' || character == '\n' || character == '\r')
            return false;
    }
    return size > 0;
}

bool password_read(const char *path, char out[PASSWORD_FILE_MAX + 1], struct problem *problem)
{
    static const char byte_order_mark[3] = {'\xef', '\xbb', '\xbf'};
    ssize_t result = small_file_read(path, out, PASSWORD_FILE_MAX + 1);
    size_t size = (size_t)result;

    if (result < 0)
        return problem_set(problem, "cannot read password_file %s: %s", SHOWN(path),
                           strerror((int)-result));
    if (size > PASSWORD_FILE_MAX)
        return problem_set(problem, "password_file %s is larger than 1 KiB; is it the right file?",
                           SHOWN(path));
    if (size >= sizeof byte_order_mark &&
        memcmp(out, byte_order_mark, sizeof byte_order_mark) == 0) {
        size -= sizeof byte_order_mark;
        memmove(out, out + sizeof byte_order_mark, size);
    }
    while (size > 0 && (out[size - 1] == '\n' || out[size - 1] == '\r'))
        size--;
    out[size] = '\0';
    return is_one_line_of_text(out, size) ||
           problem_set(problem,
                       "password_file %s must hold the password alone, on one line and in UTF-8",
                       SHOWN(path));
}
