#include "common/text.h"

#include <stdbool.h>
#include <string.h>

size_t text_decode(const void *bytes, size_t length, uint32_t *code_point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *in = bytes;
    uint32_t value;
    size_t size;

    if (length == 0)
        return 0;
    if (in[0] < 0x80) {
        *code_point = in[0];
        return 1;
    }
    size = in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : 2;
    if (in[0] < 0xc0 || in[0] > 0xf4 || size > length)
        return 0;
    value = in[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (in[i] & 0x3fU);
    }
    if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

static bool is_inert(uint32_t c)
{
    return c >= 0x20 && !(c >= 0x7f && c <= 0x9f) && c != 0x61c && c != 0x200e && c != 0x200f &&
           !(c >= 0x2028 && c <= 0x202e) && !(c >= 0x2066 && c <= 0x2069);
}

char *text_escape(char *out, size_t size, const void *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *in = bytes;
    size_t used = 0;
    size_t cut = 0; /* the last boundary that leaves room for the dots */

    while (length > 0) {
        uint32_t c = 0;
        size_t taken = text_decode(in, length, &c);
        char piece[4] = {'\\', (char)in[0]};
        size_t piece_size = 2;

        if (taken == 0 || !is_inert(c)) {
            piece[1] = 'x';
            piece[2] = digits[in[0] >> 4];
            piece[3] = digits[in[0] & 15];
            piece_size = 4;
            taken = 1;
        } else if (c != '\\' && c != '"') {
            memcpy(piece, in, taken);
            piece_size = taken;
        }
        if (used + piece_size >= size) {
            memcpy(out + cut, "...", 4);
            return out;
        }
        memcpy(out + used, piece, piece_size);
        used += piece_size;
        if (used + 4 <= size)
            cut = used;
        in += taken;
        length -= taken;
    }
    out[used] = '\0';
    return out;
}
