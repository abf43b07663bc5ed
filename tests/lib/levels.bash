# A project with a confidential report, and a profile with two servers. Load it after lib/common.

# shellcheck disable=SC2034
SECRET=revenue-4731860

setup() {
    common_setup
    put reports/q3 "$SECRET"
    mkdir out
    put "$CONFIG/team.ini" <<END
[data reports]
path = ?~/project/reports
level = confidential

[endpoint results]
address = results.example.com:8001
program = *
level = confidential

[endpoint paste]
address = paste.example.com:8002
program = *
END
}

# high ARG...: a confidential run.
high() {
    weir -q -p team --level confidential "$@"
}

# stay NAME OPTION...: a run that goes on until `go NAME [SCRIPT]` ends it.
stay() {
    mkfifo "$SCRATCH/$1.fifo"
    # shellcheck disable=SC2016
    spawn "$1" sh -c 'exec "$@" 5<>"$0"' "$SCRATCH/$1.fifo" weir -q --fd 5 "${@:2}" \
        sh -c 'echo ready; while read -r line <&5; do eval "$line"; done'
    wait_for_output "$1" ready
}

# tell NAME SCRIPT: has that run do something, and waits until it has.
tell() {
    local done=done-$RANDOM$RANDOM
    echo "$2; echo $done" >"$SCRATCH/$1.fifo"
    wait_for_output "$1" "$done"
}

go() {
    echo "${2:-true}; exit" >"$SCRATCH/$1.fifo"
    finish "$1"
}

# assert_no_leak [OPTION...]: an ordinary run finds the secret in no file, name or symlink.
assert_no_leak() {
    run weir -q --hide '?reports' "$@" \
        sh -c 'echo looked; find . -printf "%p %l\n" 2>&1; grep -rs revenue .; true'
    assert_success
    assert_output_has looked
    refute_output_has "$SECRET"
}
