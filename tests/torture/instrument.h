/*
 * The torture build includes this before every file of shm/ and client/. It redefines the
 * operations of <stdatomic.h>, through which all of the table is read and written, so that each
 * first passes a fault point. The sources need no change, and the shipped build has none of this.
 */
#ifndef TESTS_TORTURE_INSTRUMENT_H
#define TESTS_TORTURE_INSTRUMENT_H

#include "tests/torture/faults.h"

#define FAULT_POINT(is_write)                                                         \
    __extension__({                                                                   \
        static struct site site_ = {__FILE__, __func__, __LINE__, is_write, 0, 0, 0}; \
        fault_point(&site_);                                                          \
    })

/* What each compiler's <stdatomic.h> is made of. */
#ifdef __clang__
#define ATOMIC_LOAD __c11_atomic_load
#define ATOMIC_STORE __c11_atomic_store
#define ATOMIC_EXCHANGE __c11_atomic_exchange
#define ATOMIC_FETCH(operation) __c11_atomic_fetch_##operation
#define ATOMIC_CAS __c11_atomic_compare_exchange_strong
#else
#define ATOMIC_LOAD __atomic_load_n
#define ATOMIC_STORE __atomic_store_n
#define ATOMIC_EXCHANGE __atomic_exchange_n
#define ATOMIC_FETCH(operation) __atomic_fetch_##operation
#define ATOMIC_CAS(object, expected, value, success, failure) \
    __atomic_compare_exchange_n(object, expected, value, false, success, failure)
#endif

#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_and_explicit
#undef atomic_fetch_or_explicit
#undef atomic_fetch_xor_explicit
#undef atomic_load
#undef atomic_store
#undef atomic_exchange
#undef atomic_compare_exchange_strong
#undef atomic_compare_exchange_weak
#undef atomic_fetch_add
#undef atomic_fetch_sub
#undef atomic_fetch_and
#undef atomic_fetch_or
#undef atomic_fetch_xor

#define atomic_load_explicit(object, order) (FAULT_POINT(false), ATOMIC_LOAD(object, order))
#define atomic_store_explicit(object, value, order) \
    (FAULT_POINT(true), ATOMIC_STORE(object, value, order))
#define atomic_exchange_explicit(object, value, order) \
    (FAULT_POINT(true), ATOMIC_EXCHANGE(object, value, order))
#define atomic_compare_exchange_strong_explicit(object, expected, value, success, failure) \
    (FAULT_POINT(true), ATOMIC_CAS(object, expected, value, success, failure))
#define atomic_compare_exchange_weak_explicit atomic_compare_exchange_strong_explicit
#define atomic_fetch_add_explicit(...) (FAULT_POINT(true), ATOMIC_FETCH(add)(__VA_ARGS__))
#define atomic_fetch_sub_explicit(...) (FAULT_POINT(true), ATOMIC_FETCH(sub)(__VA_ARGS__))
#define atomic_fetch_and_explicit(...) (FAULT_POINT(true), ATOMIC_FETCH(and)(__VA_ARGS__))
#define atomic_fetch_or_explicit(...) (FAULT_POINT(true), ATOMIC_FETCH(or)(__VA_ARGS__))
#define atomic_fetch_xor_explicit(...) (FAULT_POINT(true), ATOMIC_FETCH(xor)(__VA_ARGS__))

#define atomic_load(object) atomic_load_explicit(object, memory_order_seq_cst)
#define atomic_store(object, value) atomic_store_explicit(object, value, memory_order_seq_cst)
#define atomic_exchange(object, value) atomic_exchange_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_add(object, value) \
    atomic_fetch_add_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_sub(object, value) \
    atomic_fetch_sub_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_and(object, value) \
    atomic_fetch_and_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_or(object, value) atomic_fetch_or_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_xor(object, value) \
    atomic_fetch_xor_explicit(object, value, memory_order_seq_cst)
#define atomic_compare_exchange_strong(object, expected, value)                            \
    atomic_compare_exchange_strong_explicit(object, expected, value, memory_order_seq_cst, \
                                            memory_order_seq_cst)
#define atomic_compare_exchange_weak atomic_compare_exchange_strong

#endif
