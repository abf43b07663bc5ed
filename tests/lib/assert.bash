# Assertions. Those without a subject look at what bats's `run` left in $status and $output.

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

assert_status() {
    [[ $status == "$1" ]] || fail "expected status $1, got $status"
}

assert_success() {
    assert_status 0
}

assert_failure() {
    ((status != 0)) || fail "expected a failure, got status 0"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

refute_contains() {
    [[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# assert_matches TEXT REGEX
assert_matches() {
    [[ $1 =~ $2 ]] || fail "expected a match for: $2" "in: $1"
}

assert_output() {
    assert_equal "$output" "$1"
}

assert_output_has() {
    local part
    for part; do
        assert_contains "$output" "$part" || return
    done
}

refute_output_has() {
    local part
    for part; do
        refute_contains "$output" "$part" || return
    done
}

# assert_file FILE TEXT: it holds just that, but for the last newline.
assert_file() {
    [[ -f $1 ]] || fail "expected a file: $1" || return
    assert_equal "$(<"$1")" "$2"
}

assert_absent() {
    [[ ! -e $1 && ! -L $1 ]] || fail "expected not to exist: $1"
}

# refute COMMAND...: bats ignores the status of `! COMMAND`.
refute() {
    ! "$@" || fail "expected to fail: $*"
}

# wait_for COMMAND...: tries until it succeeds, for at most $WAIT_SECONDS.
wait_for() {
    local deadline=$((SECONDS + ${WAIT_SECONDS:-30}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.02
    done
}

# prints TEXT COMMAND...: whether COMMAND prints just TEXT. For wait_for.
prints() {
    [[ $("${@:2}") == "$1" ]]
}
