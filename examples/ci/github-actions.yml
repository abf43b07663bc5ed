# Copy to .github/workflows/test.yml, and set the repository variable WEIR_DEB_URL to where you keep
# weir's package.
name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # or the token is in .git/config, which the sandbox can read
      - uses: actions/setup-node@v4
        with:
          node-version: 22

      - name: Install weir # the package also loads the AppArmor profile that Ubuntu 24.04 needs
        env:
          WEIR_DEB_URL: ${{ vars.WEIR_DEB_URL }}
        run: |
          curl -fsSL -o "$RUNNER_TEMP/weir.deb" "$WEIR_DEB_URL"
          sudo apt-get update
          sudo apt-get install -y "$RUNNER_TEMP/weir.deb"
          weirctl doctor

      - name: Install dependencies, reaching only the registry
        run: weir --fail-on-deny --audit "$RUNNER_TEMP/audit.jsonl" -p npm npm ci
      - name: Test, offline
        run: weir --fail-on-deny --audit "$RUNNER_TEMP/audit.jsonl" -p npm --offline npm test

      - name: Show what was denied
        if: failure()
        run: weirctl log --denied "$RUNNER_TEMP/audit.jsonl"
      - name: Keep the audit log
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: weir-audit
          path: ${{ runner.temp }}/audit.jsonl
