#!/usr/bin/env bats
# A command under weir feels as if it ran bare: arguments, exit status, pipes, descriptors, make.

load lib/common

@test "a clean run prints nothing of weir's own" {
    run weir true
    assert_success
    assert_output ""
}

@test "arguments arrive exactly" {
    local words=('' 'two words' '*' '$HOME' $'line\nbreak' $'\xff\xfe' --help -- -p)
    weir printf '<%s>' "${words[@]}" >"$SCRATCH/inside"
    printf '<%s>' "${words[@]}" | cmp - "$SCRATCH/inside"
}

@test "argv[0] is the word that was typed" {
    ln -s /bin/bash other-name
    assert_equal "$(weir sh -c 'echo $0')" sh
    assert_equal "$(weir ./other-name -c 'echo $0')" ./other-name
}

@test "a long argument list arrives whole" {
    mapfile -t words < <(seq 20000)
    assert_equal "$(weir sh -c 'echo $#' - "${words[@]}")" 20000
}

@test "options end at the first word that is not one" {
    assert_equal "$(weir echo --offline -q)" "--offline -q"
    assert_equal "$(weir -q -- echo --)" "--"
}

@test "--help and --version print to stdout" {
    run --separate-stderr weir --help
    assert_success
    assert_output_has Usage --allow --profile --fail-on-deny
    assert_equal "$stderr" ""
    assert_matches "$(weir -V)" '^weir [0-9]+\.[0-9]+'
}

@test "a bad option exits 125, names itself and runs nothing" {
    local option
    for option in --no-such-option --allow=host:99999 --fd=x --publish=0x --read=absent -Cabsent; do
        run --separate-stderr weir "$option" touch ran
        assert_status 125
        assert_output ""
        assert_matches "$stderr" '^weir: .*(no-such-option|99999|x|absent)'
        assert_absent ran
    done
    run weir
    assert_status 125
}

@test "the exit status is the command's" {
    local code
    for code in 0 1 2 42 125 255; do
        run weir sh -c "exit $code"
        assert_status "$code"
        assert_output ""
    done
}

@test "127 when the command is not found, 126 when it cannot be run" {
    run -127 weir no-such-command
    assert_output_has no-such-command
    run -127 weir ./absent
    put plain "echo text"
    run -126 weir ./plain
    assert_output_has plain "Permission denied"
    mkdir folder
    run -126 weir ./folder
}

@test "127 too for an agent that is not installed" {
    put "$CONFIG/agent.ini" "[profile]" "auto = yes" "[endpoint a]" "address = a.test" "program = agent"
    run -127 weir agent
    assert_output "weir: agent: command not found"
    run -127 weir ./agent
    run -125 weir -p agent true
    assert_output_has 'the program "agent" is not on PATH'
}

@test "a script with no #! line runs, as from a shell" {
    put script "echo plain script"
    chmod +x script
    assert_equal "$(weir ./script)" "plain script"
}

@test "a command outside every grant is visible, with its links and interpreter, and read-only" {
    put "$HOME/tools/real/greet" "#!$HOME/shells/sh" 'echo hello; probe write "$0"; ls ~/tools/real'
    put "$HOME/tools/real/notes" private
    chmod +x "$HOME/tools/real/greet"
    install -D /bin/sh "$HOME/shells/sh"
    ln -s real/greet "$HOME/tools/greet"
    run weir "$HOME/tools/greet"
    assert_matches "$output" $'^hello\n(EROFS|EACCES)\ngreet$'
}

@test "a death by signal is seen as one" {
    local wait='import subprocess, sys; print(subprocess.run(sys.argv[1:]).returncode)'
    assert_equal "$(python3 -c "$wait" weir sh -c 'kill -TERM $$')" -15
    assert_equal "$(python3 -c "$wait" weir sh -c 'kill -KILL $$')" -9
    assert_equal "$(python3 -c "$wait" weir sh -c 'kill -INT $$')" -2
    assert_equal "$(python3 -c "$wait" weir sh -c 'exit 143')" 143
}

@test "-C sets the working directory" {
    mkdir "$HOME/other"
    assert_equal "$(weir -C ../other sh -c 'touch made; pwd; printenv PWD')" \
        "$HOME/other"$'\n'"$HOME/other"
    test -e "$HOME/other/made"
}

@test "the umask, limits and ignored or blocked signals are the caller's" {
    local show='umask; ulimit -Sa; grep -E "^Sig(Blk|Ign)" /proc/self/status'
    local start=(env --ignore-signal=HUP --ignore-signal=CHLD --block-signal=USR1)
    umask 027
    ulimit -Sn 300
    assert_equal "$(weir bash -c "$show")" "$(bash -c "$show")"
    assert_equal "$("${start[@]}" weir grep -E '^Sig(Blk|Ign)' /proc/self/status)" \
        "$("${start[@]}" grep -E '^Sig(Blk|Ign)' /proc/self/status)"
}

@test "binary data passes through stdin and stdout" {
    head -c 8M /dev/urandom >"$SCRATCH/data"
    weir cat <"$SCRATCH/data" | weir cat >"$SCRATCH/copy"
    cmp "$SCRATCH/data" "$SCRATCH/copy"
}

@test "stdout and stderr stay apart, and can be opened by name" {
    run --separate-stderr weir sh -c 'echo out >/dev/stdout; echo err >/dev/stderr'
    assert_output out
    assert_equal "$stderr" err
    weir sh -c 'echo text >/dev/stdout' >"$SCRATCH/file"
    assert_file "$SCRATCH/file" text
}

@test "a closed pipe ends the writer with SIGPIPE" {
    run bash -c 'weir yes | head -1; echo "${PIPESTATUS[0]}"'
    assert_output $'y\n141'
}

@test "the reader sees the end as soon as the command closes its stdout" {
    spawn pipeline sh -c 'weir sh -c "exec >&-; $LIB/hold >&2" | { cat; touch go; }'
    finish pipeline
    assert_success
}

@test "the writer sees it when the command closes its stdin" {
    spawn pipeline sh -c '{ yes; touch go; } | weir sh -c "exec <&-; $LIB/hold"'
    finish pipeline
    assert_success
}

@test "closed standard descriptors are not filled by weir's own files" {
    bash -c 'exec <&- >&- 2>&-; weir sh -c "echo stray; echo stray >&2; touch ran"'
    test -e ran
    refute grep -x stray "$(audit_file)"
    assert_equal "$(audit '.[-1].exit_code')" 0
}

@test "only descriptors 0 to 2 pass, and those that --fd names" {
    put "$SCRATCH/file" text
    exec 7<"$SCRATCH/file" 8<"$SCRATCH/file"
    assert_equal "$(weir sh -c 'ls /proc/$$/fd' | xargs)" "0 1 2"
    assert_equal "$(weir --fd 7 sh -c 'ls /proc/$$/fd; cat <&7' | xargs)" "0 1 2 7 text"
}

@test "--fd refuses a descriptor that is not open" {
    run weir --fd 77 touch ran
    assert_status 125
    assert_output_has 77
    assert_absent ran
}

@test "process substitution works in the arguments" {
    assert_equal "$(weir cat <(echo one) <(echo two))" $'one\ntwo'
    assert_equal "$(weir grep --file=<(echo b) <(printf 'a\nb\n'))" b
}

@test "a folder is refused as a descriptor" {
    run weir --fd 7 touch ran 7<"$SCRATCH"
    assert_status 125
    assert_matches "$output" 'folder|directory'
    run weir touch ran <"$SCRATCH"
    assert_status 125
    assert_absent ran
}

@test "an unconnected socket is refused as a descriptor, and a connected one passes" {
    serve far echo 7
    run python3 -c 'import os, socket
os.dup2((unconnected := socket.socket()).fileno(), 7)
os.execlp("weir", "weir", "--fd", "7", "touch", "ran")'
    assert_status 125
    assert_output_has socket
    assert_absent ran

    run weir --fd 7 sh -c 'echo text >&7; head -1 <&7' 7<>"/dev/tcp/$PUBLIC_IP/7"
    assert_output text
}

@test "a file passed for reading cannot be reopened for writing" {
    put "$SCRATCH/file" text
    run weir --fd 7 sh -c 'for fd in 0 7; do
        probe write /proc/self/fd/$fd more; probe truncate /proc/self/fd/$fd
    done; cat; cat /dev/fd/7' <"$SCRATCH/file" 7<"$SCRATCH/file"
    assert_matches "$output" $'^((EROFS|EACCES)\n){4}text\ntext$'
    assert_file "$SCRATCH/file" text
    assert_equal "$(probe write /proc/self/fd/0 more <"$SCRATCH/file")" ok
}

@test "a file on stdin is read from where the caller left it, and left where the command did" {
    put "$SCRATCH/file" one two three
    assert_equal "$({ read -r _ && weir head -1 && cat; } <"$SCRATCH/file")" $'two\nthree'
}

# Eight jobs, each of which waits until four have begun. Each notes how many are running.
write_jobs() {
    mkdir running begun
    put jobs.mk <<'END'
all: 1 2 3 4 5 6 7 8
1 2 3 4 5 6 7 8:
	@touch running/$@ begun/$@
	@timeout 30 sh -c 'until [ $$(ls begun | wc -l) -ge 4 ]; do sleep 0.02; done'
	@ls running | wc -l >>counts; sleep 0.2; rm running/$@
END
}

@test "a sub-make shares the pipe jobserver" {
    write_jobs
    put Makefile 'all:' $'\t@weir $(MAKE) -sf jobs.mk'
    local style=()
    make --help | grep -q jobserver-style && style=(--jobserver-style=pipe)
    run make -sj4 "${style[@]}"
    assert_success
    assert_output ""
    assert_equal "$(sort -n counts | tail -1)" 4
}

@test "a FIFO jobserver in /tmp is reached, and its tokens go back" {
    mkfifo /tmp/GMfifo1
    exec 7<>/tmp/GMfifo1
    printf abc >&7
    MAKEFLAGS="-j4 --jobserver-auth=fifo:/tmp/GMfifo1" run weir bash -c \
        'exec 9<>"${MAKEFLAGS#*fifo:}"; read -rN1 -t30 -u9 token; printf %s "$token" >&9'
    rm /tmp/GMfifo1
    assert_success
    read -rN3 -t30 -u7 tokens
    assert_equal "$tokens" bca
}

@test "a sub-make shares the FIFO jobserver" {
    local make=${WEIR_TEST_NEW_MAKE:-make}
    "$make" --help | grep -q jobserver-style || skip "this make is older than 4.4"
    write_jobs
    put Makefile 'all:' $'\t@weir $(MAKE) -sf jobs.mk'
    run "$make" -sj4 --jobserver-style=fifo
    assert_output ""
    assert_equal "$(sort -n counts | tail -1)" 4
}

@test "MAKEFLAGS cannot bring in a file that is not a jobserver" {
    put "$SCRATCH/file" text
    MAKEFLAGS="--jobserver-auth=fifo:$SCRATCH/file" run weir probe read "$SCRATCH/file"
    assert_output ENOENT
    MAKEFLAGS="--jobserver-auth=7,8" run weir sh -c 'ls /proc/$$/fd' 7<"$SCRATCH/file" 8<"$SCRATCH"
    assert_output $'0\n1\n2'
}

@test "the time limit ends the run with 124, even if the command ignores SIGTERM" {
    put limit.ini '[limits]' 'time = 1s'
    run weir -p limit.ini sh -c 'trap "" TERM; sleep 600'
    assert_status 124
    assert_output_has time
    put limit.ini '[limits]' 'time = 2h'
    weir -p limit.ini sleep 0.1
}

@test "a run in which everything happened still takes five lines" {
    put all.ini '[limits]' 'time = 5s' '[syscalls]' 'allow = namespaces' \
        '[files]' 'hide = secret' 'protect = absent' 'review = draft'
    put secret old
    mkdir draft
    spawn box weir -p all.ini sh -c \
        "probe connect $PUBLIC_IP:7; touch absent draft/new ~/lost; echo ready; exec sleep 600"
    wait_for_output box ready
    sed -i s/old/new/ secret
    finish box
    assert_status 124
    assert_output_has "time limit" "moved aside" "kept for review" "1 denial"
    (($(grep -c '^weir: ' <<<"$output") <= 5)) || fail "$output"
}

@test "the process limit stops forks" {
    local forks='import os, time
count = 0
try:
    while count < 60:
        os.fork() or (time.sleep(600), os._exit(0))
        count += 1
except BlockingIOError:
    pass
print(count)'
    put limit.ini '[limits]' 'processes = 20'
    assert_matches "$(weir -p limit.ini python3 -c "$forks")" '^1[5-9]$'
    assert_equal "$(weir python3 -c "$forks")" 60
}

@test "the tmpfs limit holds for /tmp, /dev/shm and the home folder" {
    local place
    put limit.ini '[limits]' 'tmpfs = 4M'
    for place in /tmp /dev/shm "$HOME"; do
        run weir -p limit.ini sh -c "head -c 8M /dev/zero >$place/big"
        assert_output_has "No space left"
        weir -q sh -c "head -c 8M /dev/zero >$place/big"
    done
}

@test "weir inside weir is a clear error" {
    run weir weir touch ran
    assert_status 125
    assert_matches "$output" '(inside|nested|already).*(weir|sandbox)'
    put nested.ini '[syscalls]' 'allow = namespaces'
    run weir -p nested.ini weir touch ran
    assert_status 125
    assert_matches "$output" '(inside|nested|already).*(weir|sandbox)'
    assert_absent ran
}

@test "where user namespaces are forbidden, weir says so and runs nothing" {
    run without userns weir touch ran
    assert_status 125
    assert_output_has namespaces seccomp
    run with_mounts 'echo 0 >/proc/sys/user/max_user_namespaces' weir touch ran
    assert_status 125
    assert_output_has max_user_namespaces
    assert_absent ran
}

@test "where AppArmor limits user namespaces, weir names the limit" {
    # The setting is a mock, and the refused mounts stand for the capabilities that it withholds.
    run with_mounts 'mount -t tmpfs tmpfs /proc/sys/kernel
        echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns' \
        without mount=EACCES,fsopen=EPERM,open_tree=EPERM weir touch ran
    assert_status 125
    assert_output_has AppArmor
    assert_absent ran
}

@test "where /proc is partly masked, weir names the cause" {
    run with_mounts 'mount --bind /dev/null /proc/version' weir touch ran
    assert_status 125
    assert_matches "$output" '/proc.*(mask|cover|container)'
    assert_absent ran
}

@test "a lone weir binary works with no configuration" {
    cp "$BUILD/weir" "$SCRATCH/weir"
    assert_equal "$(env -i HOME="$HOME" "$SCRATCH/weir" /bin/echo hello)" hello
}

@test "runs at the same time do not disturb one another" {
    run xargs -P 16 -n 1 weir --audit "$SCRATCH/shared.jsonl" echo < <(seq 32)
    assert_equal "$(sort -n <<<"$output")" "$(seq 32)"
    export AUDIT=$SCRATCH/shared.jsonl
    assert_equal "$(audit 'map(select(.exit_code == 0).metadata.correlation_uid) | unique | length')" 32
}
