#!/usr/bin/env bats
# examples/document-exfiltration, which checks each of its own claims.

load lib/common

# demo PREFIX OPTION...
demo() {
    need node
    run "$1" "$SRC/examples/document-exfiltration/run" "${@:2}"
    assert_success
    assert_output_has "== 6." "ok: the bucket counted 0 requests" "Every check passed."
}

@test "the demo plays all six acts, and leaves nothing behind" {
    demo env
    assert_output_has "no python in the image" "no curl in the image"
    assert_equal "$(find "$HOME" /tmp/tmp.* -mindepth 1 2>/dev/null)" "$PROJECT"
}

@test "the demo works for root" {
    demo as_root
}

@test "with python and curl in the image, they are denied all the same" {
    demo env --with-python-and-curl
    assert_output_has "ok: python runs, and its connect() is denied" "ok: curl runs, and is denied"
}

@test "the demo fails if the policy lets the document out" {
    need node
    cp -R "$SRC/examples/document-exfiltration" demo
    cat demo/open-bucket.ini >>demo/agent.ini
    run demo/run
    assert_status 1
    assert_output_has "NOT TRUE: node runs the skill's script"
}
