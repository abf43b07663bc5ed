# Copy to .gitlab-ci.yml, and set the CI/CD variable WEIR_DEB_URL to where you keep weir's package.
# The runner must allow user namespaces and a fresh /proc: see docs/ci.md.
test:
  image: node:22-bookworm
  before_script:
    - curl -fsSL -o /tmp/weir.deb "$WEIR_DEB_URL"
    - apt-get update
    - apt-get install -y /tmp/weir.deb
    - weirctl doctor
  script:
    - weir --fail-on-deny --audit audit.jsonl -p npm npm ci
    - weir --fail-on-deny --audit audit.jsonl -p npm --offline npm test
  after_script:
    - weirctl log --denied audit.jsonl
  artifacts:
    when: always
    paths:
      - audit.jsonl
