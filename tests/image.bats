#!/usr/bin/env bats
# [programs] only: a minimal image, into which no new code can be loaded.

load lib/common

setup() {
    common_setup
    put only.ini '[programs]' 'only = bash, cp, ls, probe'
}

# bats's stderr is a file, which a minimal image accepts only where there is Landlock.
inside() {
    weir -q -p only.ini bash -c "$1" 2>&1
}

@test "the folders on PATH hold just the listed programs" {
    assert_equal "$(inside 'ls /usr/bin/')" $'bash\ncp\nls'
    run -127 inside 'cat /etc/passwd'
    run -127 inside '/bin/cat /etc/passwd'
}

@test "a copy of a program runs from no writable place" {
    local place
    mkdir ~/redirected
    put only.ini '[programs]' 'only = bash, cp' '[files]' 'redirect = ~/redirected' 'persist = ~/kept'
    for place in . /tmp /var/tmp /run /dev/shm ~ ~/redirected ~/kept; do
        run -126 inside "cp /usr/bin/cp $place/copy && $place/copy --version"
        assert_output_has "Permission denied"
    done
    weir bash -c 'cp /usr/bin/cp /tmp/copy && /tmp/copy --version'
}

@test "nor through the dynamic loader" {
    local loader
    loader=$(ldd /usr/bin/ls | grep -o '/[^ ]*/ld-[^ ]*')
    cp /usr/bin/echo echo
    run -127 inside "$loader ./echo ran"
    assert_output_has "failed to map segment"
    assert_equal "$(weir "$loader" ./echo ran)" ran
}

@test "a preloaded library in a writable folder does not load" {
    cc -shared -fPIC -o preload.so -x c - <<<'int puts(const char *);
        __attribute__((constructor)) static void start(void) { puts("library ran"); }'
    run inside 'LD_PRELOAD=./preload.so ls only.ini'
    assert_output_has "cannot be preloaded" only.ini
    refute_output_has "library ran"
    run weir bash -c 'LD_PRELOAD=./preload.so ls only.ini'
    assert_output_has "library ran"
}

@test "a memory file can be neither run nor mapped as code" {
    assert_matches "$(inside 'probe memory-exec')" '^E[A-Z]+$'
    assert_matches "$(inside 'probe memory-map')" '^E[A-Z]+$'
    assert_equal "$(weir probe memory-exec)" ok
    assert_equal "$(weir probe memory-map)" ok
}

@test "no process can write to another's memory" {
    assert_matches "$(inside 'probe poke-child')" '^(EACCES|EPERM|EROFS)$'
    assert_equal "$(probe poke-child)" ok
}

@test "a JIT still works" {
    need node
    put only.ini '[programs]' 'only = node'
    run weir -p only.ini node -e '
        const adder = new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0, 1, 7, 1, 96, 2, 127, 127, 1, 127,
            3, 2, 1, 0, 7, 5, 1, 1, 102, 0, 0, 10, 9, 1, 7, 0, 32, 0, 32, 1, 106, 11]);
        console.log(new WebAssembly.Instance(new WebAssembly.Module(adder)).exports.f(40, 2));'
    assert_output 42
}

@test "a listed program keeps its helpers" {
    serve code http 80 --root "$SCRATCH"
    make_repo "$SCRATCH/repo"
    git -C "$SCRATCH/repo" update-server-info
    put only.ini '[programs]' 'only = git'
    run weir -p only.ini --allow git=code.example.com:80 git ls-remote http://code.example.com/repo/.git
    assert_success
    assert_output_has refs/heads/main
}
