/* The properties of the parser of etcd's replies. It aborts if one fails. */
#ifndef TESTS_CLUSTER_ETCD_FUZZ_H
#define TESTS_CLUSTER_ETCD_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int fuzz_answer(const uint8_t *data, size_t size);

#endif
