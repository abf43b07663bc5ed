#!/usr/bin/env bats
# The world that the other tests rely on.

load lib/common

@test "tests run as an ordinary user with a name and no capabilities" {
    assert_equal "$(id -un)" tester
    refute test "$(id -u)" = 0
    assert_equal "$(grep -cE '^Cap(Inh|Prm|Eff|Amb):\s0+$' /proc/self/status)" 4
    assert_equal "$(as_root id -u)" 0
}

@test "no route leads off the made-up network" {
    assert_equal "$(ip -4 route show default)$(ip -6 route show default)" ""
    assert_equal "$(ip -o link | wc -l)" 2
}

@test "servers count requests, and the resolver logs names" {
    serve web http 80
    serve secure https 443
    assert_equal "$(curl -sS -d text http://a.example.com/)" "hello from web"
    assert_equal "$(curl -sS --cacert "$TEST_CA" https://b.example.org/)" "hello from secure"
    assert_requests web 1
    assert_connections secure 1
    assert_equal "$(served web '.[-1].body')" text
    assert_equal "$(dns_queries)" $'a.example.com\nb.example.org'
}

@test "the internet and the host are different machines" {
    serve far echo 7
    serve near echo 127.0.0.1:8
    assert_equal "$(probe connect "$PRIVATE_IP:7")" ok
    assert_equal "$(probe connect "$HOST_IP:7")" ECONNREFUSED
    assert_equal "$(probe connect 127.0.0.1:8)" ok
    run timeout 0.3 probe connect "$SILENT_IP:7"
    assert_status 124
}

@test "without makes calls and features fail" {
    assert_equal "$(without getpid=EPERM probe syscall getpid)" EPERM
    assert_equal "$(without new,ipv6 probe connect '[::1]:9')" EAFNOSUPPORT
    assert_equal "$(without new probe syscall 452)" ENOSYS
}

@test "the terminal driver types, resizes and reports the end" {
    run terminal 'expect 24 80' 'resize 30 100' 'send \n' 'expect 30 100' 'send \x03' -- \
        sh -c 'stty size; read -r _; stty size; exec sleep 60'
    assert_status 130
}

@test "with_mounts changes only its command's view" {
    put folder/file text
    assert_equal "$(with_mounts 'mount -t tmpfs tmpfs folder' ls folder)" ""
    assert_file folder/file text
}
