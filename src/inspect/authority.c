/*
 * Keys are P-256, which takes microseconds to make. The certificates have the extensions that the
 * strictest clients ask for, and no common name, which some would check against the constraints.
 */
#include "inspect/authority.h"

#include "base/text.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#define DAY (24L * 60 * 60)

static bool extend(X509 *certificate, X509 *issuer, int nid, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);

    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, nid, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool add_name_part(X509 *certificate, int nid, const char *text)
{
    return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), nid, MBSTRING_ASC,
                                      (const unsigned char *)text, -1, -1, 0);
}

/* X509_set_pubkey() would load all of OpenSSL's encoders, and then decode the key again. */
static bool set_key(X509 *certificate, EVP_PKEY *key)
{
    unsigned char *point = NULL;
    size_t size = EVP_PKEY_get1_encoded_public_key(key, &point);

    if (size > 0 && X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate),
                                           OBJ_nid2obj(NID_X9_62_id_ecPublicKey), V_ASN1_OBJECT,
                                           OBJ_nid2obj(NID_X9_62_prime256v1), point, (int)size))
        return true;
    OPENSSL_free(point);
    return false;
}

/* The serial number is in the name too, so that one run's CA is never taken for another's. */
static bool begin(X509 *certificate, X509 *issuer, EVP_PKEY *key)
{
    uint64_t serial = 0;

    if (!certificate || !key || RAND_bytes((unsigned char *)&serial, sizeof serial) != 1)
        return false;

    AUTO_FREE char *unit = xformat("%s %016llx", certificate == issuer ? "CA of one run" : "site",
                                   (unsigned long long)serial);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * DAY) &&
           add_name_part(certificate, NID_organizationName, "weir") &&
           add_name_part(certificate, NID_organizationalUnitName, unit) &&
           X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           set_key(certificate, key) &&
           extend(certificate, issuer, NID_subject_key_identifier, "hash");
}

static void permit_block(struct buf *text, const struct ip_block *block)
{
    struct ip mask = {{0}};

    for (unsigned bit = 0; bit < block->bits; bit++)
        mask.bytes[bit / 8] |= 0x80 >> bit % 8;
    buf_format(text, ",permitted;IP:%s/", ip_text(&block->base).text);
    if (ip_is_v4(&block->base))
        buf_format(text, "%u.%u.%u.%u", mask.bytes[12], mask.bytes[13], mask.bytes[14],
                   mask.bytes[15]);
    else
        for (size_t i = 0; i < sizeof mask.bytes; i += 2)
            buf_format(text, "%s%x", i ? ":" : "", mask.bytes[i] << 8 | mask.bytes[i + 1]);
}

/* A kind of name that the constraints do not mention would be allowed without limit. */
static void write_constraints(const struct setup *setup, struct buf *text)
{
    buf_add_text(text, "critical");
    if (setup->ca_names.count == 0)
        buf_add_text(text, ",permitted;DNS:invalid");
    if (!strv_has(&setup->ca_names, ""))
        VEC_EACH (name, &setup->ca_names)
            buf_format(text, ",permitted;DNS:%s", *name);
    if (setup->ca_blocks.count == 0)
        buf_add_text(text, ",excluded;IP:0.0.0.0/0.0.0.0,excluded;IP:::/::");
    VEC_EACH (block, &setup->ca_blocks)
        permit_block(text, block);
}

static bool write_pem(X509 *certificate, struct buf *pem)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *text = NULL;
    long size =
        memory && PEM_write_bio_X509(memory, certificate) ? BIO_get_mem_data(memory, &text) : 0;

    if (size > 0)
        buf_add(pem, text, size);
    BIO_free(memory);
    return size > 0;
}

bool authority_create(struct authority *authority, const struct setup *setup, struct buf *pem)
{
    AUTO_BUF struct buf constraints = {0};
    X509 *ca = X509_new();

    *authority = (struct authority){.key = EVP_EC_gen("P-256"), .certificate = ca};
    write_constraints(setup, &constraints);
    return begin(ca, ca, authority->key) &&
           extend(ca, ca, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           extend(ca, ca, NID_key_usage, "critical,keyCertSign") &&
           extend(ca, ca, NID_name_constraints, constraints.data) &&
           X509_sign(ca, authority->key, EVP_sha256()) > 0 && write_pem(ca, pem);
}

void authority_free(struct authority *authority)
{
    for (size_t i = 0; i < AUTHORITY_CACHE_SIZE; i++) {
        free(authority->issued[i].host);
        X509_free(authority->issued[i].certificate);
    }
    EVP_PKEY_free(authority->key);
    EVP_PKEY_free(authority->leaf_key);
    X509_free(authority->certificate);
    *authority = (struct authority){0};
}

/* TLS needs the key decoded, which set_key() leaves undone. */
static X509 *parse_anew(const X509 *certificate)
{
    unsigned char *der = NULL;
    int size = i2d_X509(certificate, &der);
    X509 *parsed = size > 0 ? d2i_X509(NULL, &(const unsigned char *){der}, size) : NULL;

    OPENSSL_free(der);
    return parsed;
}

static X509 *issue(struct authority *authority, const char *host)
{
    X509 *ca = authority->certificate;
    X509 *leaf = X509_new();
    X509 *parsed = NULL;
    struct ip ip;
    AUTO_FREE char *names = xformat("%s:%s%s", ip_parse(host, &ip) ? "IP" : "DNS", host,
                                    text_equal(host, "localhost") ? ",IP:127.0.0.1,IP:::1" : "");

    if (!authority->leaf_key)
        authority->leaf_key = EVP_EC_gen("P-256");
    if (ca && begin(leaf, ca, authority->leaf_key) &&
        extend(leaf, ca, NID_authority_key_identifier, "keyid") &&
        extend(leaf, ca, NID_basic_constraints, "critical,CA:FALSE") &&
        extend(leaf, ca, NID_key_usage, "critical,digitalSignature") &&
        extend(leaf, ca, NID_ext_key_usage, "serverAuth") &&
        extend(leaf, ca, NID_subject_alt_name, names) &&
        X509_sign(leaf, authority->key, EVP_sha256()) > 0)
        parsed = parse_anew(leaf);
    X509_free(leaf);
    return parsed;
}

X509 *authority_issue(struct authority *authority, const char *host)
{
    __auto_type entry = &authority->issued[text_hash(host, strlen(host)) % AUTHORITY_CACHE_SIZE];

    if (!entry->certificate || !text_equal(entry->host, host)) {
        free(entry->host);
        X509_free(entry->certificate);
        entry->host = xstrdup(host);
        entry->certificate = issue(authority, host);
    }
    return entry->certificate;
}
