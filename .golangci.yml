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
        ledger:
          files: ["**/actors/internal/ledger/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
          deny:
            - { pkg: github.com/quire/quire, desc: "ledger imports only arena and messages" }
            - { pkg: sync, desc: ledger is pure }
            - { pkg: os, desc: ledger is pure }
            - { pkg: net, desc: ledger is pure }
            - { pkg: math/rand, desc: ledger is pure }
            - { pkg: crypto/rand, desc: ledger is pure }
            - { pkg: github.com/asynkron, desc: ledger is pure }
        prompt:
          files: ["**/actors/internal/prompt/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
            - github.com/quire/quire/door$
            - github.com/quire/quire/fold$
          deny:
            - { pkg: github.com/quire/quire, desc: "prompt imports only door and fold" }
        turn:
          files: ["**/actors/internal/turn/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
            - github.com/quire/quire/actors/internal/ledger$
            - github.com/quire/quire/fold$
            - github.com/quire/quire/door$
          deny:
            - { pkg: github.com/quire/quire, desc: "turn imports only ledger, fold and the door's values" }
            - { pkg: sync, desc: turn is pure }
            - { pkg: os, desc: turn is pure }
            - { pkg: net, desc: turn is pure }
            - { pkg: math/rand, desc: turn is pure }
            - { pkg: crypto/rand, desc: turn is pure }
            - { pkg: github.com/asynkron, desc: turn is pure }
        feed:
          files: ["**/actors/internal/feed/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
            - github.com/quire/quire/actors/internal/ledger$
          deny:
            - { pkg: github.com/quire/quire, desc: "feed imports only ledger" }
        link:
          files: ["**/actors/internal/link/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
            - github.com/quire/quire/actors/internal/ledger$
            - github.com/quire/quire/actors/internal/feed$
            - github.com/quire/quire/persistence$
          deny:
            - { pkg: github.com/quire/quire, desc: "link imports only ledger, feed and persistence" }
        blobs:
          files: ["**/actors/internal/blobs/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
            - github.com/quire/quire/actors/internal/ledger$
            - github.com/quire/quire/actors/internal/link$
            - github.com/quire/quire/fold$
            - github.com/quire/quire/persistence$
          deny:
            - { pkg: github.com/quire/quire, desc: "blobs knows nothing of the actors" }
        host:
          files: ["**/actors/internal/host/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/arena$
            - github.com/quire/quire/actors/internal/ledger$
            - github.com/quire/quire/actors/internal/prompt$
            - github.com/quire/quire/actors/internal/turn$
            - github.com/quire/quire/actors/internal/feed$
            - github.com/quire/quire/actors/internal/link$
            - github.com/quire/quire/actors/internal/blobs$
            - github.com/quire/quire/actors/internal/telemetry$
            - github.com/quire/quire/door$
            - github.com/quire/quire/fold$
            - github.com/quire/quire/persistence$
          deny:
            - { pkg: github.com/quire/quire, desc: "host never imports actors" }
        web:
          files: ["**/actors/internal/web/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/actors$
            - github.com/quire/quire/persistence$
            - github.com/quire/quire/actors/internal/link$ # to mark a caller as from outside
            - github.com/quire/quire/actors/internal/ledger$ # for the ids of subagents' calls, and the names of history tools
          deny:
            - { pkg: github.com/quire/quire, desc: "web stands on the public API, and knows no front end" }
        chat:
          files: ["**/actors/internal/chat/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/quire/quire/messages$
            - github.com/quire/quire/actors$
            - github.com/quire/quire/actors/internal/web$
          deny:
            - { pkg: github.com/quire/quire, desc: "chat reaches sessions through web, and knows no protocol" }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
