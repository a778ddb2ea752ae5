/* Standing in front of a function of another object file, with the linker's --wrap=NAME. */
#ifndef TESTS_SUPPORT_WRAP_H
#define TESTS_SUPPORT_WRAP_H

/* Begins the definition that callers get in its place. The original is then real_NAME. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations */
#define WRAP(type, name, parameters)                      \
    type real_##name parameters __asm__("__real_" #name); \
    type wrap_##name parameters __asm__("__wrap_" #name); \
    type wrap_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
