# weir under load: `make stress`. The clients are tests/bench/traffic.c. Nothing here is timed, but
# for the limit on a whole test.

load ../lib/common

SERVER=(load.example.com 7000)

setup() {
    common_setup
    PATH=$BUILD/tests/bench:$PATH
    start_dns
    spawn server "${INTERNET[@]}" traffic serve "$PUBLIC_IP" 7000 4096
    wait_for_output server listening
}

# start_sandbox [PREFIX...]: a live run that carries out what `inside` and `begin` give it.
start_sandbox() {
    mkfifo orders
    spawn sandbox "$@" weir --allow traffic=load.example.com:7000 --allow traffic=localhost:7001 \
        bash -c 'exec 3<>orders; echo ready; while read -r -u 3 order; do eval "$order"; done'
    wait_for_output sandbox ready
}

# begin NAME COMMAND...: starts it inside. Its input ends at `end NAME`.
begin() {
    mkfifo "$1.in"
    echo "{ sh -c 'read -r _ <$1.in' | ${*:2} >$1.out 2>&1; echo \$? >$1.status; } &" >orders
}

# end NAME: waits for it, and sets $status and $output.
end() {
    echo >"$1.in"
    WAIT_SECONDS=500 wait_for test -s "$1.status"
    status=$(<"$1.status") output=$(<"$1.out")
    rm "$1".{in,out,status}
}

inside() {
    begin job "$@"
    end job
    assert_success || fail "$output"
}

# supervisor FIELD: a number from the status of weir's outermost process.
supervisor() {
    awk -v field="$1:" '$1 == field { print $2 }' "/proc/$(pid_of sandbox)/status"
}

assert_at_most() {
    (($2 <= $3)) || fail "$1 is $2, above $3"
}

upstream_connections() {
    ss -Htn state established state close-wait "dport = :7000" | wc -l
}

@test "10,000 connections are open at once, and each returns its own bytes" {
    local count=10000 limit
    limit=$(ulimit -Hn)
    ((limit >= 2 * count + 1000)) || count=$(((limit - 1000) / 2))
    echo "# $count connections, under a limit of $limit descriptors" >&3
    start_sandbox
    begin many traffic hold "${SERVER[@]}" "$count"
    WAIT_SECONDS=500 wait_for test -s many.out
    assert_file many.out "held $count all"
    assert_equal "$(upstream_connections)" "$count"
    assert_at_most "the supervisor's size in KiB" "$(supervisor VmRSS)" $((count * 32))
    end many
    assert_success
    wait_for prints 0 upstream_connections
}

@test "100,000 connections in turn leave memory and descriptors flat, and all are on the record" {
    local size table
    start_sandbox
    inside traffic connect "${SERVER[@]}" 5000
    size=$(supervisor VmRSS) table=$(supervisor FDSize)
    inside traffic connect "${SERVER[@]}" 5000
    # On loopback: towards any other server, the host's ports would all be in TIME-WAIT.
    spawn near traffic serve 127.0.0.1 7001 4096
    wait_for_output near listening
    inside traffic connect 127.0.0.1 7001 90000
    assert_at_most "the supervisor's size in KiB" "$(supervisor VmRSS)" $((size + 1024))
    assert_at_most "its table of descriptors" "$(supervisor FDSize)" $((table * 4))
    wait_for prints 0 upstream_connections
    assert_equal "$(jq -n '[inputs | select(.class_uid == 4001 and .activity_id == 1) | 1] | add' \
        "$(audit_file)")" 100000
}

@test "200 runs are live at once, and share one audit file" {
    local number
    touch gate
    spawn gate flock gate sh -c 'echo closed; exec sleep infinity'
    wait_for_output gate closed
    for number in {1..200}; do
        spawn "run$number" weir --audit "$SCRATCH/all.jsonl" --allow traffic=load.example.com:7000 \
            sh -c "flock --shared gate true | traffic hold ${SERVER[*]} 1"
    done
    WAIT_SECONDS=120 wait_for prints 200 upstream_connections
    stop gate
    for number in {1..200}; do
        finish "run$number"
        assert_success
        assert_output "held 1 all"
    done
    assert_equal "$(AUDIT=$SCRATCH/all.jsonl allowed | grep -c '^traffic ')" \
        "$(($(allowed | wc -l) * 200))"
    assert_equal "$(find "$STATE/runs" -name audit.jsonl | wc -l)" 200
}

@test "a reader that stalls costs no memory, holds up no other, and can go on" {
    local size
    start_sandbox
    inside traffic connect "${SERVER[@]}" 10
    size=$(supervisor VmRSS)
    begin slow traffic stall "${SERVER[@]}" 200000000
    wait_for grep -sq stalled slow.out
    inside traffic connect "${SERVER[@]}" 2000
    inside traffic down "${SERVER[@]}" 1000
    assert_at_most "the supervisor's size in KiB" "$(supervisor VmRSS)" $((size + 2048))
    end slow
    assert_success
    assert_output_has resumed
}

@test "busy connections starve no other" {
    start_sandbox
    begin up traffic up "${SERVER[@]}" 600000
    begin down traffic down "${SERVER[@]}" 600000
    wait_for prints 2 upstream_connections
    inside traffic connect "${SERVER[@]}" 1000
    assert_absent up.status
    assert_absent down.status
}

@test "a flood of denials is refused to the last, fills no disk, and lets others through" {
    local size
    start_sandbox
    inside traffic denied other.example.com 7000 1000
    size=$(supervisor VmRSS)
    begin flood traffic denied other.example.com 7000 200000
    inside traffic connect "${SERVER[@]}" 100
    end flood
    assert_output "denied 200000"
    assert_at_most "the supervisor's size in KiB" "$(supervisor VmRSS)" $((size + 1024))
    assert_at_most "the log's size" "$(stat -c %s "$(audit_file)")" $((16 << 20))
    assert_denied traffic other.example.com:7000 endpoint_not_listed
    assert_equal "$(dns_queries)" load.example.com
}

@test "a flood of names is bounded, sends no query, and leaves a granted name working" {
    start_sandbox
    inside traffic names "${SERVER[@]}" 150000
    assert_at_most "the supervisor's size in KiB" "$(supervisor VmRSS)" $((32 << 10))
    inside traffic connect "${SERVER[@]}" 10
    assert_equal "$(dns_queries)" load.example.com
}

@test "past the descriptor limit connect() fails clearly, open connections live, and it recovers" {
    start_sandbox prlimit --nofile=256
    begin many traffic hold "${SERVER[@]}" 240
    wait_for test -s many.out
    assert_matches "$(<many.out)" '^held [1-9][0-9]+ (EMFILE|ENFILE|ENOBUFS)$'
    end many
    assert_success
    wait_for prints 0 upstream_connections
    inside traffic connect "${SERVER[@]}" 500
}
