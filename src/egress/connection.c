/*
 * The life of an allowed connection, and its events in the log:
 *
 *   DIALLING    the name is looked up and the result judged; "allowed"; the server is dialled
 *   ADMITTING   the program's SYN has been let through, and its socket is awaited
 *   RELAYED     or INSPECTED, until "closed"
 *
 * A connection is known by the address and port of the program's socket. No other socket can have
 * those while it lives, and if it dies early, a newer decision for them displaces this one.
 */
#include "egress/egress-private.h"

#include "base/clock.h"
#include "base/text.h"
#include "egress/dial.h"

#include <errno.h>

enum { ACCEPTS_A_TURN = 64 };

static const struct timeval admit_patience = {.tv_sec = 10};

struct connection {
    LIST_ENTRY(connection) link;
    struct egress *egress;
    enum { DIALLING, ADMITTING, RELAYED, INSPECTED } state;
    struct syn syn;
    struct ip asked;
    struct destination destination;
    struct verdict verdict;

    struct audit_connection event;
    struct ip_text ip_text;
    bool recorded; /* as allowed, so its end is owed too */
    int64_t started;

    struct lookup_waiter lookup;
    struct dial *dial;
    struct host_port target; /* after connect-to */
    const struct proxy *proxy;
    struct event *expiry;
    struct relay relay;
};

static struct connection_list *bucket(struct egress *egress, uint16_t port)
{
    if (!egress->connections)
        egress->connections = xalloc(CONNECTION_BUCKETS * sizeof *egress->connections);
    return &egress->connections[port % CONNECTION_BUCKETS];
}

/* The newest is first. */
static struct connection *find(struct egress *egress, const struct ip *source, uint16_t port)
{
    struct connection *connection = LIST_FIRST(bucket(egress, port));

    while (connection && (connection->syn.port != port || connection->event.inbound ||
                          !ip_equal(&connection->syn.source, source)))
        connection = LIST_NEXT(connection, link);
    return connection;
}

static struct gate *gate_of(const struct connection *connection)
{
    return &connection->egress->gates[!ip_is_v4(&connection->syn.source)];
}

static struct connection *create(struct egress *egress, uint16_t port)
{
    struct connection *connection = xalloc(sizeof *connection);

    connection->egress = egress;
    connection->started = steady_ms();
    connection->syn.port = port;
    connection->event.id = ++egress->last_connection_id;
    connection->event.protocol = "tcp";
    connection->relay.sockets[INSIDE] = connection->relay.sockets[OUTSIDE] = -1;
    LIST_INSERT_HEAD(bucket(egress, port), connection, link);
    egress->connection_count++;
    return connection;
}

static void destroy(struct connection *connection, uint64_t out, uint64_t in, const char *failure)
{
    struct audit_traffic traffic = {out, in, steady_ms() - connection->started, failure};

    /* The name may have left the machine as a query. */
    if (connection->lookup.waiting)
        connection->recorded = audit_allowed(connection->egress->audit, &connection->event) == 0;
    resolver_cancel(&connection->lookup);
    dial_cancel(&connection->dial);
    if (connection->expiry)
        event_free(connection->expiry);
    if (connection->state == RELAYED)
        relay_close(&connection->relay);
    close_fd(&connection->relay.sockets[INSIDE]);
    close_fd(&connection->relay.sockets[OUTSIDE]);

    if (connection->recorded)
        audit_closed(connection->egress->audit, &connection->event, &traffic);
    if (connection->event.actor)
        audit_actor_unref(connection->event.actor);
    LIST_REMOVE(connection, link);
    connection->egress->connection_count--;
    free(connection);
}

static void refuse(struct connection *connection, int code, const char *failure)
{
    if (connection->syn.size > 0)
        gate_refuse(gate_of(connection), &connection->syn, code);
    destroy(connection, 0, 0, failure);
}

static void record_denial(const struct connection *connection, enum cause cause)
{
    const struct egress *egress = connection->egress;

    audit_denied(egress->audit, &connection->event, cause_name(cause),
                 decide_is_ignored(egress->policy, &connection->destination));
}

static void on_relayed(void *context)
{
    struct connection *connection = context;
    const struct relay *relay = &connection->relay;

    if (relay->cause != CAUSE_NONE)
        record_denial(connection, relay->cause);
    destroy(connection, relay->flows[INSIDE].bytes, relay->flows[OUTSIDE].bytes,
            relay->error ? strerror(relay->error) : NULL);
}

static void on_inspected(void *context, uint64_t out, uint64_t in, const char *failure)
{
    destroy(context, out, in, failure);
}

static void carry(struct connection *connection)
{
    struct relay *relay = &connection->relay;
    const struct endpoint *endpoint = connection->verdict.endpoint;
    const char *name = connection->destination.name;

    if (connection->expiry)
        event_free(TAKE(connection->expiry));
    if (endpoint && endpoint->http.inspect) {
        struct inspection inspection = {take_fd(&relay->sockets[INSIDE]),
                                        take_fd(&relay->sockets[OUTSIDE]),
                                        &connection->destination,
                                        &connection->verdict,
                                        &connection->event,
                                        on_inspected,
                                        connection};

        connection->state = INSPECTED;
        if (inspector_serve(connection->egress->inspector, &inspection) < 0)
            destroy(connection, 0, 0, "weir-inspect did not take it");
        return;
    }
    connection->state = RELAYED;
    relay->pool = &connection->egress->relays;
    relay->name = name[0] && !text_equal(name, "localhost") ? name : NULL;
    relay->done = on_relayed;
    relay->context = connection;
    relay_start(relay);
}

/* Returns the socket's connection, if it has one that waits for it. */
static int accept_one(struct egress *egress, const struct gate *gate, struct connection **found)
{
    union socket_address peer;
    socklen_t size = sizeof peer;
    AUTO_FD int socket = accept4(gate->listener, &peer.any, &size, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ip source;
    uint16_t port = 0;

    *found = NULL;
    if (socket < 0)
        return -errno;

    struct connection *connection =
        ip_from_socket(&peer, &source, &port) ? find(egress, &source, port) : NULL;
    if (connection && connection->state == ADMITTING) {
        connection->relay.sockets[INSIDE] = take_fd(&socket);
        *found = connection;
    }
    return 0;
}

static void on_expiry(UNUSED evutil_socket_t fd, UNUSED short what, void *connection)
{
    refuse(connection, ECONNREFUSED, "the program did not wait for it");
}

/* On loopback the handshake is usually over when gate_admit() returns. */
static void admit(struct connection *connection)
{
    struct connection *accepted = NULL;

    connection->state = ADMITTING;
    if (connection->syn.size > 0 && gate_admit(gate_of(connection), &connection->syn) == 0)
        accept_one(connection->egress, gate_of(connection), &accepted);
    if (accepted != connection && !connection->expiry) {
        connection->expiry = evtimer_new(connection->egress->loop, on_expiry, connection);
        if (!connection->expiry || evtimer_add(connection->expiry, &admit_patience) < 0)
            die("cannot set a timer");
    }
    if (accepted)
        carry(accepted);
}

static void on_dialled(void *context, int socket, const struct ip *ip, const char *failure)
{
    struct connection *connection = context;

    if (socket < 0) {
        connection->egress->overloads += socket == -EMFILE;
        refuse(connection, -socket, failure);
        return;
    }
    if (connection->event.inbound) {
        connection->relay.sockets[INSIDE] = socket;
        carry(connection);
        return;
    }
    if (ip && connection->destination.name[0]) {
        connection->ip_text = ip_text(ip);
        connection->event.ip = connection->ip_text.text;
    }
    connection->relay.sockets[OUTSIDE] = socket;
    admit(connection);
}

/* Leaves the addresses that may be dialled. If there are none, returns why. */
static enum cause sift(const struct connection *connection, struct resolved *addresses)
{
    enum cause refusal = CAUSE_NONE;
    size_t kept = 0;

    for (size_t i = 0; i < addresses->count; i++) {
        enum cause cause =
            decide_resolved(connection->egress->policy, &connection->verdict, &addresses->ips[i],
                            connection->target.port, addresses->is_own[i]);

        if (cause == CAUSE_NONE)
            addresses->ips[kept++] = addresses->ips[i];
        else
            refusal = cause;
    }
    addresses->count = kept;
    return kept > 0 ? CAUSE_NONE : refusal;
}

/* An address that the user wrote out is meant, whoever has it. */
static bool read_literal(const struct connection *connection, const char *host,
                         struct resolved *literal)
{
    const struct address_rule *rule = connection->verdict.address;

    if (!ip_parse(host, &literal->ips[0]))
        return false;
    literal->count = 1;
    literal->is_own[0] =
        rule->kind == HOST_BLOCK && rule->block.bits < 128 && host_has_address(&literal->ips[0]);
    return true;
}

/* A name is the proxy's to resolve, but an address is judged as it is without one. */
static enum cause sift_for_proxy(const struct connection *connection)
{
    struct resolved literal = {0};

    return read_literal(connection, connection->target.host, &literal) ? sift(connection, &literal)
                                                                       : CAUSE_NONE;
}

static void on_resolved(void *context, const struct resolved *resolved)
{
    struct connection *connection = context;
    struct egress *egress = connection->egress;
    const struct proxy *proxy = connection->proxy;
    bool inbound = connection->event.inbound;
    struct dial_order order = {.loop = egress->loop,
                               .addresses = *resolved,
                               .port = proxy ? proxy->address.port : connection->target.port,
                               .make_socket = inbound ? egress_socket : NULL,
                               .socket_context = egress,
                               .proxy = proxy,
                               .tunnel = connection->target,
                               .done = on_dialled,
                               .context = connection};
    enum cause cause = inbound ? CAUSE_NONE
                       : proxy ? sift_for_proxy(connection)
                               : sift(connection, &order.addresses);

    if (cause != CAUSE_NONE) {
        record_denial(connection, cause);
        refuse(connection, ECONNREFUSED, NULL);
        return;
    }
    connection->recorded = audit_allowed(egress->audit, &connection->event) == 0;
    if (!connection->recorded)
        refuse(connection, ECONNREFUSED, NULL);
    else if (order.addresses.count == 0)
        refuse(connection, EHOSTUNREACH,
               proxy ? "the proxy's name was not found" : "the name was not found");
    else
        dial_start(&connection->dial, &order);
}

static void resolve(struct connection *connection, const char *host)
{
    static const struct resolved loopback = {
        {IP_V4(127, 0, 0, 1), {.bytes[15] = 1}}, {true, true}, 2};
    struct resolved literal = {0};

    if (text_equal(host, "localhost")) {
        on_resolved(connection, &loopback);
    } else if (read_literal(connection, host, &literal)) {
        on_resolved(connection, &literal);
    } else {
        connection->lookup = (struct lookup_waiter){.done = on_resolved, .context = connection};
        resolver_look_up(&connection->egress->resolver, host, &connection->lookup);
    }
}

static void on_syn(struct egress *egress, const struct gate *gate, const struct syn *syn)
{
    struct connection *connection = find(egress, &syn->source, syn->port);

    if (!connection) {
        gate_refuse(gate, syn, ECONNREFUSED);
    } else if (connection->state <= ADMITTING) {
        connection->syn = *syn;
        if (connection->state == ADMITTING)
            admit(connection);
    }
}

static void on_raw(evutil_socket_t fd, UNUSED short what, void *argument)
{
    struct egress *egress = argument;
    const struct gate *gate = &egress->gates[egress->gates[1].open && fd == egress->gates[1].raw];
    struct syn syn;

    for (int turn = 0, caught = 0; turn < ACCEPTS_A_TURN && caught >= 0; turn++)
        if ((caught = gate_catch(gate, &syn)) > 0)
            on_syn(egress, gate, &syn);
}

static void on_listener(evutil_socket_t fd, UNUSED short what, void *argument)
{
    struct egress *egress = argument;
    bool v6 = egress->gates[1].open && fd == egress->gates[1].listener;
    struct connection *accepted = NULL;
    int result = accept_one(egress, &egress->gates[v6], &accepted);

    if (result < 0 && result != -EAGAIN)
        egress_pause(egress);
    if (accepted)
        carry(accepted);
}

static int check_room(struct egress *egress)
{
    if (egress->connection_count >= egress->connection_limit) {
        egress->overloads++;
        return -EMFILE;
    }
    return audit_ready(egress->audit) ? 0 : -EACCES;
}

int connection_prepare(struct egress *egress, bool v6)
{
    struct gate *gate = &egress->gates[v6];
    int result = v6 && egress->sandbox.sockets.udp6 < 0 ? -ENETUNREACH : check_room(egress);

    if (result < 0 || gate->open)
        return result;
    result = gate_open(gate, v6, egress_socket, egress);
    if (result == 0) {
        egress_watch(egress, gate->raw, on_raw, egress);
        egress_watch(egress, gate->listener, on_listener, egress);
    }
    return result;
}

void connection_start(struct egress *egress, const struct attempt *attempt, const struct ip *asked,
                      const struct destination *destination, const struct verdict *verdict)
{
    union socket_address local;
    socklen_t size = sizeof local;
    struct syn syn;

    if (getsockname(attempt->socket, &local.any, &size) < 0 ||
        !ip_from_socket(&local, &syn.source, &syn.port))
        return;

    struct connection *stale = find(egress, &syn.source, syn.port);
    if (stale && stale->state <= ADMITTING)
        destroy(stale, 0, 0, "the program did not wait for it");

    struct connection *connection = create(egress, syn.port);
    connection->syn.source = syn.source;
    connection->asked = *asked;
    connection->destination = *destination;
    connection->verdict = *verdict;
    connection->event.actor = audit_actor_ref(attempt->process->actor);
    connection->event.endpoint = verdict->endpoint->name;
    egress_describe(&connection->event, &connection->destination, &connection->ip_text);

    /* The SYN is usually there already. If not, on_raw() gets it. */
    if (gate_catch(gate_of(connection), &syn) > 0)
        on_syn(egress, gate_of(connection), &syn);

    const char *host = destination->name[0] ? connection->destination.name : connection->event.ip;
    connection->target = verdict->endpoint->connect_to.host
                             ? verdict->endpoint->connect_to
                             : (struct host_port){host, destination->port};
    if (!text_equal(connection->target.host, "localhost"))
        connection->proxy =
            decide_proxy(egress->policy, connection->target.host, connection->target.port);
    resolve(connection,
            connection->proxy ? connection->proxy->address.host : connection->target.host);
}

void connection_admit(struct egress *egress, int socket, uint16_t port)
{
    if (check_room(egress) < 0) {
        close(socket);
        return;
    }

    struct connection *connection = create(egress, port);
    connection->relay.sockets[OUTSIDE] = socket;
    connection->target = (struct host_port){"localhost", port};
    connection->event.inbound = true;
    connection->event.hostname = connection->target.host;
    connection->event.port = port;
    resolve(connection, connection->target.host);
}

bool connection_peer(struct egress *egress, const struct ip *local, uint16_t local_port,
                     struct ip *peer, uint16_t *port)
{
    const struct connection *connection = find(egress, local, local_port);

    if (connection) {
        *peer = connection->asked;
        *port = connection->destination.port;
    }
    return connection != NULL;
}

bool connections_are_sending(struct egress *egress, bool inspected_too, uint64_t *progress)
{
    bool sending = false;

    *progress = 0;
    for (size_t i = 0; egress->connection_count > 0 && i < CONNECTION_BUCKETS; i++) {
        const struct connection *connection = NULL;

        LIST_FOREACH(connection, &egress->connections[i], link)
        {
            sending |= (connection->state == INSPECTED && inspected_too) ||
                       (connection->state == RELAYED && relay_is_sending(&connection->relay));
            if (connection->state == RELAYED)
                *progress += relay_progress(&connection->relay, INSIDE);
        }
    }
    return sending;
}

void connections_end(struct egress *egress)
{
    for (size_t i = 0; egress->connection_count > 0 && i < CONNECTION_BUCKETS; i++) {
        struct connection *next = LIST_FIRST(&egress->connections[i]);

        while (next) {
            struct connection *connection = next;

            next = LIST_NEXT(connection, link);
            if (connection->state == RELAYED)
                relay_cut(&connection->relay);
            else
                destroy(connection, 0, 0, "the run ended first");
        }
    }
}
