# Questions to an audit log: $AUDIT if that is set, else the latest run's.

last_run() {
    local runs=("$STATE"/runs/*/audit.jsonl)
    basename "$(dirname "${runs[-1]}")"
}

audit_file() {
    echo "${AUDIT:-$STATE/runs/$(last_run)/audit.jsonl}"
}

# audit FILTER: runs jq over the events, as one array.
audit() {
    jq -rs "$1" "$(audit_file)"
}

# One line for each: PROGRAM HOST:PORT, and for a denial its cause. PROGRAM is the file's name.
AUDIT_LINE='"\(.actor.process.file.name) \(.dst_endpoint | .hostname // .ip):\(.dst_endpoint.port)"'

denials() {
    audit ".[] | select(.action_id == 2) | $AUDIT_LINE + \" \" + .status_detail"
}

allowed() {
    audit ".[] | select(.class_uid == 4001 and .action_id == 1) | $AUDIT_LINE"
}

# assert_denied PROGRAM HOST:PORT CAUSE, and assert_allowed PROGRAM HOST:PORT. Each may be a glob.
assert_denied() {
    audit_has denials "$*"
}

assert_allowed() {
    audit_has allowed "$*"
}

assert_no_denials() {
    assert_equal "$(audit 'map(select(.action_id == 2)) | length')" 0 || fail "$(denials)"
}

audit_has() {
    local line
    while read -r line; do
        # shellcheck disable=SC2053
        [[ $line == $2 ]] && return
    done < <("$1")
    fail "expected among the $1: $2" "which are:" "$("$1")"
}
