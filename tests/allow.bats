#!/usr/bin/env bats
# --allow and weirctl allow, for an address that an endpoint already covers.

load lib/common

PY_GET='import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'
TRY=(curl -s a.example.com/ok a.example.com/other b.example.com/ok)

# endpoint ADDRESS [LINE...]: a server, and a profile that lets Python ask it for /ok.
endpoint() {
    serve web http 80
    put own.ini "[endpoint own]" "address = $1" "program = python3" "request = GET /ok" "${@:2}"
}

# After TRY: curl had a.example.com under the endpoint's rules, and no more.
assert_narrow() {
    assert_requests web 1
    assert_denied curl a.example.com:80 request_not_allowed
    assert_denied curl b.example.com:80 program_not_paired
}

@test "a program that joins an endpoint gains none of its other addresses" {
    endpoint "http://a.example.com, http://b.example.com"
    run weir -p own.ini --allow curl=a.example.com:80 "${TRY[@]}"
    assert_narrow
    weir -p own.ini --allow curl=a.example.com:80 python3 -c "$PY_GET" http://a.example.com/ok
}

@test "one name of a wildcard keeps the wildcard's rules, level and programs" {
    endpoint "http://*.example.com" "level = internal"
    run weir -p own.ini --allow curl=a.example.com:80 "${TRY[@]}"
    assert_narrow
    weir -p own.ini --allow curl=a.example.com:80 --level internal \
        python3 -c "$PY_GET" http://a.example.com/ok
    assert_requests web 2
}

@test "the same holds for a live run" {
    endpoint "http://*.example.com"
    spawn live weir -p own.ini sh -c "echo ready; $LIB/hold; ${TRY[*]}; true"
    wait_for_output live ready
    weirctl allow curl=a.example.com:80
    touch go
    finish live
    assert_narrow
}

@test "over TLS, a live run's new program is held to the rules too" {
    serve api https 443
    put own.ini "[network]" "ca = $TEST_CA" "[endpoint own]" "address = *.example.com" \
        "program = python3" "request = GET /ok"
    spawn live weir -p own.ini sh -c "echo ready; $LIB/hold; curl -s https://a.example.com/ok https://a.example.com/other"
    wait_for_output live ready
    weirctl allow curl=a.example.com
    touch go
    finish live
    assert_requests api 1
    assert_denied curl a.example.com:443 request_not_allowed
}

@test "show and why give such a policy back with its rules" {
    endpoint "http://*.example.com"
    weirctl show -p own.ini --allow curl=a.example.com:80 >"$SCRATCH/shown.ini"
    run weir -p "$SCRATCH/shown.ini" "${TRY[@]}"
    assert_narrow

    weir -p own.ini --allow curl=a.example.com:80 true
    weirctl why >"$SCRATCH/fix.ini"
    run weir -p "$SCRATCH/fix.ini" "${TRY[@]}"
    assert_requests web 2
    assert_denied curl a.example.com:80 request_not_allowed
}

@test "ports of which only some have rules are refused" {
    endpoint "http://*.example.com"
    run weir -p own.ini --allow 'curl=a.example.com:*' "${TRY[@]}"
    assert_status 125
    assert_output_has "[endpoint own]" "ports"
    assert_connections web 0
}
