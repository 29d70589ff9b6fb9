/*
 * The TCP connection on which the two ends of a self-test keep in step. It is no RoCEv2, so
 * marking cannot disturb it. Every wait is bounded, and ends early when the process is asked to
 * stop.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/model/address.h"

#define CHANNEL_PORT 18479

/* The address from which this host reaches the peer. Sends nothing. */
bool channel_route(const struct ip *peer, struct ip *local, struct error *error);

/* The end with the lower address listens. Returns a descriptor for the caller to close, or -1. */
int channel_open(const struct flow *to_peer, double patience_s, struct error *error);

/*
 * Gives the peer a message and takes the peer's, so neither end returns before both have called.
 * A message is a struct that holds only uint64_t; it travels big-endian.
 */
bool channel_swap(int channel, const void *mine, void *theirs, size_t size, struct error *error);
