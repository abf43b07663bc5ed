# Servers that count what reaches them (see server.py), and the resolver that names them.

# shellcheck disable=SC2034
INTERNET=(nsenter --target "$INTERNET_PID" --user --net --preserve-credentials)
export TEST_CA=/home/certificates/ca.pem

# serve NAME KIND ADDRESS [OPTION...]: ADDRESS is PORT (on every address of the internet), IP:PORT,
# [IP6]:PORT or a socket's path. The host's own addresses are served on the host.
serve() {
    local name=$1 kind=$2 address=$3 place=("${INTERNET[@]}") options=("${@:4}")
    case $address in
    127.* | "[::1]":* | "$HOST_IP":* | "[$HOST_IP6]":* | "$HOST_PRIVATE_IP":* | /* | @*) place=() ;;
    esac
    if [[ $kind == https ]]; then
        make_certificates
        options=(--certificate /home/certificates/server.pem "${options[@]}")
    fi
    [[ $kind == dns || -e $SCRATCH/dns.log ]] || start_dns
    : >"$SCRATCH/$name.log"
    spawn "$name" "${place[@]}" python3 -S "$LIB/server.py" "$name" "$kind" "$address" \
        "$SCRATCH/$name.log" "${options[@]}"
    wait_for_output "$name" listening
}

# The first `serve` of a test calls this.
start_dns() {
    touch "$SCRATCH/names"
    serve dns dns "$RESOLVER_IP:53" --names "$SCRATCH/names"
}

# dns_add NAME [IP...]: with no IP, the name does not exist. A name that was never added resolves to
# $PUBLIC_IP if it is below example.com, example.net, example.org or test.
dns_add() {
    echo "$*" >>"$SCRATCH/names"
}

# served NAME FILTER: runs jq over the server's log, as one array.
served() {
    jq -rs "$2" "$SCRATCH/$1.log"
}

connections() {
    served "$1" 'map(select(.event == "connection")) | length'
}

requests() {
    served "$1" 'map(select(.event == "request")) | length'
}

dns_queries() {
    served dns 'map(.name) | unique | .[]'
}

# assert_connections NAME COUNT, assert_requests NAME COUNT
assert_connections() {
    wait_for test_count connections "$@" && assert_equal "$(connections "$1")" "$2"
}

assert_requests() {
    wait_for test_count requests "$@" && assert_equal "$(requests "$1")" "$2"
}

test_count() {
    (($("$1" "$2") >= $3))
}

# is_listening PORT [PREFIX...]: for wait_for. Give "${INTERNET[@]}" as PREFIX to look there.
is_listening() {
    [[ $("${@:2}" ss -Hltn "sport = :$1") ]]
}

# make_ca FILE: writes a CA's certificate, and its key beside it as FILE.key.
make_ca() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -out "$1" \
        -keyout "$1.key" -subj "/CN=Test CA ${1##*/}" -addext keyUsage=keyCertSign 2>/dev/null
}

# make_certificate FILE CA NAMES: a key and its certificate in one file. NAMES is as in DNS:a,IP:b.
make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -out "$1" \
        -keyout "$1.key" -subj "/CN=Test server" -CA "$2" -CAkey "$2.key" \
        -addext "subjectAltName=$3" -addext basicConstraints=CA:FALSE 2>/dev/null
    cat "$1.key" >>"$1"
}

# $TEST_CA, and the certificate of the https servers. Made once for a file of tests.
make_certificates() {
    [[ ! -e $TEST_CA ]] || return 0
    mkdir -p /home/certificates
    make_ca "$TEST_CA"
    make_certificate /home/certificates/server.pem "$TEST_CA" \
        "DNS:*.example.com,DNS:*.example.net,DNS:*.example.org,DNS:localhost,IP:$PUBLIC_IP"
}
