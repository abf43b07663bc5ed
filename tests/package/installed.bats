# The weir in $WEIR_TEST_PREFIX, with no source or build to lean on. `run`, beside this, sets it up.

load ../lib/common

setup() {
    common_setup
    PATH=$WEIR_TEST_PREFIX/bin:$PATH
    assert_equal "$(type -P weir)" "$WEIR_TEST_PREFIX/bin/weir"
}

@test "installed, weir lets out only the granted pair, hides the home folder, and keeps a log" {
    serve web http 80
    put ~/secret "made up"
    run weir --allow curl=web.example.com:80 sh -c \
        'curl -sS http://web.example.com/; curl -sSv http://other.example.com/; cat ~/secret'
    assert_output_has "hello from web" "Permission denied" "No such file"
    assert_connections web 1

    run weirctl log --denied
    assert_output_has other.example.com:80 endpoint_not_listed
}

@test "installed, weir finds its profiles and its inspector" {
    serve web https 443
    put api.ini "[network]" "ca = $TEST_CA" "[endpoint api]" "address = api.example.com" \
        "program = curl" "request = GET /open"
    run weir -p git,./api.ini curl -sS https://api.example.com/{open,closed}
    assert_output_has "hello from web" "Blocked by network policy"
    assert_requests web 1

    run weirctl profiles
    assert_output_has claude npm
}

@test "the manual, the completions and the AppArmor profile are installed" {
    cd "$WEIR_TEST_PREFIX/share"
    ls man/man1/weir.1* man/man1/weirctl.1* man/man5/weir-profile.5* bash-completion/completions/weir
    ls doc/weir/README.md doc/weir/docs/security.md
    assert_matches "$(<weir/apparmor/weir)" 'profile weir "/[^@]*bin/weir'
}

@test "the AppArmor profile parses" {
    need apparmor_parser
    cp "$WEIR_TEST_PREFIX/share/weir/apparmor/weir" profile
    # Before version 4, all but the rule that only version 4 knows.
    [[ -e /etc/apparmor.d/abi/4.0 ]] || sed -i '/^abi /d; /^ *userns,/d' profile
    run apparmor_parser --skip-kernel-load --skip-cache profile
    assert_success
}
