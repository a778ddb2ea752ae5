/*
 * This decodes just enough of x86-64. The byte after any opcode is taken for a ModRM byte, which
 * can only find too many accesses, and displacements are allowed for by a margin round the table.
 */
#include "tests/sweep/effect.h"

#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum {
    MARGIN = 4096,
    RSP = 4,
    RBP = 5,
    RSI = 6,
    RDI = 7,
    REX_B = 1,
    REX_X = 2,
    ESCAPED = 0x100, /* added to an opcode that follows 0x0f */
    VECTOR = 0x200,  /* stands for any opcode in a longer form */
};

struct table_ranges table_ranges(pid_t pid)
{
    struct table_ranges ranges = {0};
    char line[4200];

    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    REQUIRE(maps != NULL);
    while (fgets(line, sizeof line, maps) != NULL) {
        const char *file = strrchr(line, '/');
        char *rest;

        if (file == NULL || !strstr(file, "table"))
            continue;
        uint64_t start = strtoull(line, &rest, 16) - MARGIN;
        if (ranges.count == 0 || start > ranges.each[ranges.count - 1].end) {
            REQUIRE(ranges.count < TABLE_RANGES_MAX);
            ranges.each[ranges.count++].start = start;
        }
        ranges.each[ranges.count - 1].end = strtoull(rest + 1, NULL, 16) + MARGIN;
    }
    fclose(maps);
    return ranges;
}

static bool is_in(const struct table_ranges *table, uint64_t address)
{
    for (unsigned i = 0; i < table->count; i++)
        if (range_contains(table->each[i], address))
            return true;
    return false;
}

/* In the order of their numbers in an instruction. */
static void read_registers(const struct tracee *tracee, uint64_t out[16])
{
#ifdef __x86_64__
    struct user_regs_struct r;

    REQUIRE(ptrace(PTRACE_GETREGS, tracee->thread, 0L, &r) == 0);
    memcpy(out,
           (uint64_t[]){r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8, r.r9, r.r10,
                        r.r11, r.r12, r.r13, r.r14, r.r15},
           16 * sizeof *out);
#else
    (void)tracee;
    memset(out, 0, 16 * sizeof *out);
#endif
}

static bool is_among(unsigned byte, const char *bytes)
{
    return byte != 0 && byte <= 0xff && strchr(bytes, (int)byte) != NULL;
}

/* Moves *code past the prefixes and the opcode. */
static unsigned read_opcode(const uint8_t **code, unsigned *rex)
{
    const uint8_t *at = *code;

    while (is_among(*at, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"))
        at++;
    *rex = *at >> 4 == 4 ? *at++ : 0;
    if (*at == 0xc4 || *at == 0x62) /* VEX and EVEX have those bits inverted */
        *rex = (at[1] >> 5) ^ 7U;
    if (is_among(*at, "\xc5\xc4\x62") || (*at == 0x0f && is_among(at[1], "\x38\x3a"))) {
        *code = at + (*at == 0x62 ? 5 : *at == 0xc4 ? 4 : 3);
        return VECTOR;
    }
    *code = at + (*at == 0x0f ? 2 : 1);
    return *at == 0x0f ? ESCAPED + at[1] : *at;
}

/* Without its displacement; 0 if the operand is a register or relative to the instruction. */
static uint64_t operand_address(const uint8_t *modrm, unsigned rex, const uint64_t *registers)
{
    bool has_sib = (modrm[0] & 7) == RSP;
    unsigned base = modrm[has_sib] & 7;
    unsigned index = (modrm[1] >> 3 & 7) + (rex & REX_X ? 8 : 0);
    uint64_t address = has_sib && index != RSP ? registers[index] << (modrm[1] >> 6) : 0;

    if (modrm[0] >> 6 == 3)
        return 0;
    if (modrm[0] >> 6 == 0 && base == RBP)
        return address;
    return address + registers[base + (rex & REX_B ? 8 : 0)];
}

/* Moves, arithmetic into a register, comparisons and tests. */
static bool only_loads(unsigned opcode, uint8_t modrm)
{
    return is_among(opcode, "\x03\x0b\x23\x2b\x33\x38\x39\x3a\x3b\x63\x84\x85\x8a\x8b") ||
           is_among(opcode - ESCAPED, "\xb6\xb7\xbe\xbf") ||
           (is_among(opcode, "\x80\x81\x83") && (modrm >> 3 & 7) == 7);
}

/* lea and nop; jumps, calls and returns; pushes, pops and constants into registers. */
static bool has_no_operand_in_memory(unsigned opcode)
{
    return is_among(opcode, "\x8d\x90\xc3\xe8\xe9\xeb") || opcode == ESCAPED + 0x1f ||
           opcode >> 4 == 0x5 || opcode >> 4 == 0x7 || opcode >> 4 == 0xb ||
           opcode >> 4 == (ESCAPED + 0x80) >> 4;
}

enum effect next_effect(const struct tracee *tracee, const struct table_ranges *table)
{
    uint64_t registers[16];
    long words[3] = {0};
    const uint8_t *code = (const uint8_t *)words;
    unsigned rex;

    for (size_t i = 0; i < 2; i++)
        words[i] = ptrace(PTRACE_PEEKTEXT, tracee->thread, tracee->pc + i * sizeof *words, 0L);
    unsigned opcode = read_opcode(&code, &rex);
    if (opcode == ESCAPED + 0x05)
        return EFFECT_SYSTEM;
    if (has_no_operand_in_memory(opcode))
        return EFFECT_NONE;
    read_registers(tracee, registers);
    if (opcode >> 4 == 0xa && /* string instructions */
        (is_in(table, registers[RSI]) || is_in(table, registers[RDI])))
        return EFFECT_WRITE;
    if (!is_in(table, operand_address(code, rex, registers)))
        return EFFECT_NONE;
    return only_loads(opcode, *code) ? EFFECT_READ : EFFECT_WRITE;
}
