version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: receiver-naming
        - name: indent-error-flow
        - name: error-strings
    # The import rules of docs/architecture.md. Tests may reach further.
    depguard:
      rules:
        messages:
          files: ["**/messages/**", "!$test"]
          deny:
            - { pkg: github.com/quire/quire, desc: messages imports none of ours }
        arena:
          files: ["**/arena/**", "!$test"]
          list-mode: lax
          allow: [github.com/quire/quire/messages]
          deny:
            - { pkg: github.com/quire/quire, desc: arena imports only messages }
        fold:
          files: ["**/fold/**", "!$test"]
          list-mode: lax
          allow: [github.com/quire/quire/messages, github.com/quire/quire/arena]
          deny:
            - { pkg: github.com/quire/quire, desc: fold imports only arena and messages }
            - { pkg: net, desc: fold does no I/O }
            - { pkg: os, desc: fold does no I/O }
        door:
          files: ["**/door/**", "!$test"]
          list-mode: lax
          allow: [github.com/quire/quire/messages, github.com/quire/quire/fold, github.com/quire/quire/door]
          deny:
            - { pkg: github.com/quire/quire, desc: door imports only fold and messages }
        persistence:
          files: ["**/persistence/**", "!$test"]
          list-mode: lax
          allow: [github.com/quire/quire/messages, github.com/quire/quire/arena, github.com/quire/quire/persistence]
          deny:
            - { pkg: github.com/quire/quire, desc: persistence imports only arena and messages }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
