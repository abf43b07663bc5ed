# For tests of inspected endpoints. Load it after lib/common.

# shellcheck disable=SC2034
API=https://api.example.com BLOCKED="Blocked by network policy:" KEY=made-up-key-4f9c2e7a
ORIGIN=$SCRATCH/origin

# endpoint ADDRESS LINE...: writes the profile that `inspected` uses, for any program.
endpoint() {
    make_certificates
    put "$SCRATCH/api.ini" "[network]" "ca = $TEST_CA" \
        "[endpoint api]" "address = $1" "program = *" "${@:2}"
}

# api LINE...: that, for a counting server named api at $API.
api() {
    serve api https 443
    endpoint api.example.com "$@"
}

inspected() {
    weir -q -p "$SCRATCH/api.ini" "$@"
}

# fetch ARG...: `run`s curl. $output is the body, a space and the status.
fetch() {
    run inspected curl -sS -w ' %{http_code}' "$@"
}

assert_fetched() {
    assert_output "hello from ${1:-api}"$'\n 200'
}

# assert_blocked CAUSE: by what the client got, and by the log.
assert_blocked() {
    assert_output "$BLOCKED $1 403" && assert_denied '*' '*' "$1"
}

# talk PART...: `run`s talk.py against $API.
talk() {
    run inspected python3 "$LIB/talk.py" --tls api.example.com api.example.com:443 "$@"
}

# The statuses in $output, in order.
statuses() {
    grep -ao 'HTTP/1\.[01] [0-9]*' <<<"$output" | cut -d' ' -f2 | xargs
}

# The inspected requests in the log.
logged() {
    audit '.[] | select(.class_uid == 4002) | [.http_request | .http_method, .url.path] +
        [.status_detail] | map(values) | join(" ")'
}

# nginx_api LINE...: $API is nginx. It serves and stores /files/ in $ORIGIN, and passes the rest,
# unbuffered, to origin.py.
nginx_api() {
    need nginx
    start_dns
    endpoint api.example.com "$@"
    mkdir -p "$ORIGIN/files"
    put "$ORIGIN/nginx.conf" <<END
daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 4096; }
http {
    log_format brief '\$request_method \$request_uri \$status';
    access_log access.log brief;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    client_max_body_size 0;
    server {
        listen 443 ssl http2 backlog=4096;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate /home/certificates/server.pem;
        ssl_certificate_key /home/certificates/server.pem;
        location /files/ { root $ORIGIN; dav_methods PUT; }
        location / {
            proxy_pass http://127.0.0.1:8000;
            proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off;
            proxy_set_header Upgrade \$http_upgrade; proxy_set_header Connection upgrade;
        }
    }
}
END
    spawn origin "${INTERNET[@]}" python3 "$LIB/origin.py" 8000 "$ORIGIN"
    spawn nginx "${INTERNET[@]}" prlimit --nofile="$(ulimit -Hn)" \
        nginx -e stderr -p "$ORIGIN" -c nginx.conf
    wait_for_output origin listening
    wait_for is_listening 443 "${INTERNET[@]}"
}

# local_origin LINE...: origin.py itself, as localhost:8000.
local_origin() {
    mkdir -p "$ORIGIN"
    endpoint localhost:8000 "$@"
    spawn origin python3 "$LIB/origin.py" 8000 "$ORIGIN"
    wait_for_output origin listening
}

# start_inspected SCRIPT: spawns `run`, a sandbox that runs SCRIPT, in which `pause` prints
# "paused" and waits for `resume`.
start_inspected() {
    spawn run weir -q -p "$SCRATCH/api.ini" bash -c \
        "pause() { echo paused; until [ -e resumed ]; do sleep 0.02; done; }; $1"
}

resume() {
    touch "$PROJECT/resumed"
}

inspector_pid() {
    pgrep -P "$(pid_of run)" -x weir-inspect
}

# inspector_status FIELD
inspector_status() {
    awk -v field="$1:" '$1 == field { print $2 }' "/proc/$(inspector_pid)/status"
}

# assert_peak_below MIB: of weir-inspect's memory, unless a sanitizer has added to it.
assert_peak_below() {
    local peak
    peak=$(inspector_status VmHWM)
    ldd "$BUILD/weir-inspect" | grep -q libasan || ((peak < $1 * 1024)) || fail "it took $peak KiB"
}
