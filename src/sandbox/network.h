/* The sandbox's network: a namespace with a loopback device and nothing else. */
#pragma once

#include "base/error.h"
#include "base/inside.h"

/* Moves this process into a new network namespace and sets that up. */
int network_create(struct inside_sockets *sockets, struct error *error);
