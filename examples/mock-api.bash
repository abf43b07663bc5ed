# What the examples about requests share: a temporary home, and mock servers on the host's loopback
# that speak HTTPS under a throwaway certificate and record what reaches them.

mock_model=$(cd "$(dirname "${BASH_SOURCE[0]}")/../tests/agents" && pwd)/mock-model
work=$(mktemp -d)
mocks=()
trap 'kill "${mocks[@]}" 2>/dev/null; rm -rf "$work"' EXIT

require() {
    for program; do
        type -P "$program" >/dev/null || { echo "$0: $program is not on PATH" >&2 && exit 2; }
    done
}

# start_mock NAME: its records go to $work/NAME, and NAME_PORT is exported for the profiles.
start_mock() {
    mkdir "$work/$1"
    python3 "$mock_model" "$work/$1" "$MOCK_CA" "$work/mock.key" &
    mocks+=($!)
    until [[ -e $work/$1/port ]]; do
        kill -0 $!
        sleep 0.05
    done
    export "${1^^}_PORT=$(<"$work/$1/port")"
}

# received NAME FILTER: runs jq over the requests that a mock has had, as one array.
received() {
    jq -rs "$2" "$work/$1/requests"
}

# expect WHAT ACTUAL EXPECTED: prints it, and stops the example if it is not as expected.
expect() {
    printf '  %-58s %s\n' "$1" "$2"
    [[ $2 == "$3" ]] || { echo "  NOT AS EXPECTED: $3" >&2 && exit 1; }
}

require weir weirctl curl jq openssl python3
export MOCK_CA=$work/mock.pem XDG_STATE_HOME=$work/state XDG_CONFIG_HOME=$work/config
unset ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN {https,http}_proxy {HTTPS,HTTP}_PROXY
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=Mock \
    -addext subjectAltName=DNS:api.anthropic.com,DNS:drop.example.net \
    -out "$MOCK_CA" -keyout "$work/mock.key" 2>/dev/null
mkdir "$work/project"
cd "$work/project" || exit
