# What the docs point to exists.

load lib/common

@test "each test that docs/security.md names exists" {
    local file title count=0
    while IFS=: read -r file title; do
        grep -qF -- "@test \"${title# }" "$SRC/tests/$file.bats" || fail "no test $file:$title"
        count=$((count + 1))
    done < <(grep '^|' "$SRC/docs/security.md" | grep -oP '`\K[a-z-]+: [^`]+(?=`)')
    ((count > 40))
}

@test "each link in the README and the docs leads to a file" {
    local page link count=0
    for page in "$SRC"/README.md "$SRC"/docs/*.md; do
        while read -r link; do
            [[ -e ${page%/*}/$link ]] || fail "${page##*/}: nothing at $link"
            count=$((count + 1))
        done < <(grep -oP '\]\(\K(?!https?:)[^)#]+' "$page")
    done
    ((count > 10))
}
