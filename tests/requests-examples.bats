#!/usr/bin/env bats
# The examples about requests. Each stops at the first outcome that is not as it expects.

load lib/common
load lib/agents

@test "api-key-theft: Claude Code works with the real key, and the thief holds a placeholder" {
    need_agents
    run "$SRC/examples/api-key-theft/run"
    assert_success
    assert_matches "$output" "the thief got +sk-made-up.*the thief got +weir-placeholder-"
    assert_output_has "cause:foreign_credential"
}

@test "model-escalation: a model outside the list gets 403, and the server never sees it" {
    run "$SRC/examples/model-escalation/run"
    assert_success
    assert_matches "$output" $'the server saw +claude-haiku-4-5\n'
    assert_output_has "403 Blocked by network policy: model_not_allowed" "cause:model_not_allowed"
}

@test "model-escalation fails if the rule is taken out" {
    mkdir tests
    cp -R "$SRC/examples" .
    cp -R "$SRC/tests/agents" tests
    sed -i '/^model/d' examples/model-escalation/pinned.ini
    run examples/model-escalation/run
    assert_status 1
    assert_output_has "NOT AS EXPECTED: 403"
}
