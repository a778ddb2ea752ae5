#include "daemon/report/output.h"

#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

void output_flush(struct output *out)
{
    if (out->used > 0 && !out->failed)
        out->failed = !out->sink->write(out->sink, out->buffer, out->used);
    out->used = 0;
}

static void emit(struct output *out, char byte)
{
    if (out->used == sizeof out->buffer)
        output_flush(out);
    out->buffer[out->used++] = byte;
    out->total++;
}

static void emit_text(struct output *out, const char *text)
{
    while (*text)
        emit(out, *text++);
}

static void emit_digits(struct output *out, uint64_t value, unsigned base, unsigned least)
{
    char digits[20];
    unsigned count = 0;

    for (; value > 0 || count < least; value /= base)
        digits[count++] = "0123456789abcdef"[value % base];
    while (count > 0)
        emit(out, digits[--count]);
}

void output_printf(struct output *out, const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    emit_text(out, text);
}

static void begin_value(struct output *out, const char *name, const char *suffix)
{
    if (out->separate)
        emit(out, ',');
    out->separate = true;
    if (name == NULL)
        return;
    emit(out, '"');
    emit_text(out, name);
    emit_text(out, suffix);
    emit_text(out, "\":");
}

void put_open(struct output *out, const char *name, char bracket)
{
    begin_value(out, name, "");
    emit(out, bracket);
    out->separate = false;
    out->depth++;
}

void put_close(struct output *out, char bracket)
{
    emit(out, bracket);
    out->separate = --out->depth > 0;
    if (out->depth == 0)
        emit(out, '\n');
}

void put_null(struct output *out, const char *name)
{
    begin_value(out, name, "");
    emit_text(out, "null");
}

void put_bool(struct output *out, const char *name, bool value)
{
    begin_value(out, name, "");
    emit_text(out, value ? "true" : "false");
}

void put_number(struct output *out, const char *name, uint64_t value)
{
    begin_value(out, name, "");
    emit_digits(out, value, 10, 1);
}

void put_nonzero(struct output *out, const char *name, uint64_t value)
{
    if (value == 0)
        put_null(out, name);
    else
        put_number(out, name, value);
}

void put_seconds(struct output *out, const char *name, int64_t ms)
{
    uint64_t positive_ms = ms < 0 ? 0 : (uint64_t)ms;

    put_number(out, name, positive_ms / 1000);
    if (positive_ms % 1000 != 0) {
        emit(out, '.');
        emit_digits(out, positive_ms % 1000, 10, 3);
    }
}

static void emit_character(struct output *out, uint32_t c)
{
    if (c == '"' || c == '\\')
        emit(out, '\\');
    if (c >= 0x20 && c < 0x7f) {
        emit(out, (char)c);
        return;
    }
    if (c >= 0x10000) {
        emit_text(out, "\\u");
        emit_digits(out, 0xd800 + ((c - 0x10000) >> 10), 16, 4);
        c = 0xdc00 + (c & 0x3ff);
    }
    emit_text(out, "\\u");
    emit_digits(out, c, 16, 4);
}

void put_bytes(struct output *out, const char *name, const void *bytes, size_t length)
{
    const unsigned char *in = bytes;
    bool valid = true;

    begin_value(out, name, "");
    emit(out, '"');
    for (size_t at = 0; at < length;) {
        uint32_t c = 0;
        size_t size = text_decode(in + at, length - at, &c);

        valid = valid && size > 0;
        emit_character(out, size > 0 ? c : 0xfffd);
        at += size > 0 ? size : 1;
    }
    emit(out, '"');
    if (valid)
        return;
    begin_value(out, name, "_hex");
    emit(out, '"');
    for (size_t at = 0; at < length; at++)
        emit_digits(out, in[at], 16, 2);
    emit(out, '"');
}

void put_string(struct output *out, const char *name, const char *text)
{
    put_bytes(out, name, text, strlen(text));
}

void put_nonempty(struct output *out, const char *name, const char *text)
{
    if (text[0] == '\0')
        put_null(out, name);
    else
        put_string(out, name, text);
}

void put_time(struct output *out, const char *name, int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm parts = {0};
    char text[48];
    size_t length;

    gmtime_r(&seconds, &parts);
    length = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(text + length, sizeof text - length, ".%03dZ", (int)(time_ms % 1000));
    put_string(out, name, text);
}
