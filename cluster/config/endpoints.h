/* Reads the setting endpoints. */
#ifndef CLUSTER_CONFIG_ENDPOINTS_H
#define CLUSTER_CONFIG_ENDPOINTS_H

#include "cluster/etcd/client.h"

/* Replaces the list with the URLs in text, which has commas or spaces between them. */
bool endpoints_parse(struct etcd_options *options, const char *text, struct problem *why);

/* The first endpoint that has no TLS, or NULL. */
const char *endpoints_first_plain(const struct etcd_options *options);

#endif
