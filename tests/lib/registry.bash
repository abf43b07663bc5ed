# Mock package registries under their real names, on the made-up internet. Load it after lib/common.

REGISTRY=$SCRATCH/registry

# serve_registry HOST...: the server `registry` gives the files in $REGISTRY as each of those hosts.
# Only site.ini trusts its CA.
serve_registry() {
    local host
    make_certificates
    make_certificate "$SCRATCH/registry.pem" "$TEST_CA" "$(printf 'DNS:%s,' "$@")IP:$PUBLIC_IP"
    mkdir -p "$REGISTRY"
    serve registry https 443 --root "$REGISTRY" --certificate "$SCRATCH/registry.pem"
    for host; do
        dns_add "$host" "$PUBLIC_IP"
    done
    put "$CONFIG/site.ini" "[network]" "ca = $TEST_CA" "[env]" "set = npm_config_fetch_retries=0"
}

# npm_package NAME VERSION CODE [INSTALL-SCRIPT]
npm_package() {
    local folder=$SCRATCH/npm/package tarball=tarballs/${1##*/}.tgz
    put "$folder/index.js" "$3"
    jq -n --arg name "$1" --arg version "$2" --arg script "${4-}" \
        '{$name, $version} + if $script == "" then {} else {scripts: {postinstall: $script}} end' \
        >"$folder/package.json"
    mkdir -p "$REGISTRY/tarballs"
    tar -C "$SCRATCH/npm" -czf "$REGISTRY/$tarball" package
    jq --arg url "https://registry.npmjs.org/$tarball" \
        --arg sum "sha512-$(openssl dgst -sha512 -binary "$REGISTRY/$tarball" | base64 -w0)" \
        '{name, "dist-tags": {latest: .version},
          versions: {(.version): (. + {dist: {tarball: $url, integrity: $sum}})}}' \
        "$folder/package.json" >"$REGISTRY/${1/\//%2f}"
}
