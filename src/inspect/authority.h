/* The run's CA. Its key exists only in this process's memory. */
#pragma once

#include "inspect/setup.h"

#include <openssl/x509.h>

#define AUTHORITY_CACHE_SIZE 64

struct authority {
    EVP_PKEY *key;
    X509 *certificate;  /* fit to issue with; to verify with, read its PEM */
    EVP_PKEY *leaf_key; /* one for all the sites */
    struct {
        char *host;
        X509 *certificate;
    } issued[AUTHORITY_CACHE_SIZE];
};

/* Makes a CA that is valid only for the set-up's names and blocks, and appends it to `pem`. */
bool authority_create(struct authority *authority, const struct setup *setup, struct buf *pem);
void authority_free(struct authority *authority);

/* A certificate for a name or IP address, with `leaf_key`; or NULL. It stays the authority's. */
X509 *authority_issue(struct authority *authority, const char *host);
