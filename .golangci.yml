version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        # In solver, a package imports only those of the rules before its own.
        solver-formula:
          files: ["**/solver/formula/*.go", "**/solver/basis/*.go", "**/solver/refusal/*.go", "**/solver/note/*.go", "!$test"]
          list-mode: lax
          allow: [example.com/gramian/solver/formula, example.com/gramian/solver/basis, example.com/gramian/solver/internal, example.com/gramian/solver/cores]
          deny:
            - {pkg: example.com/gramian/solver, desc: it is a layer above}
        solver-design:
          files: ["**/solver/design/*.go", "!$test"]
          list-mode: lax
          allow: [example.com/gramian/solver/formula, example.com/gramian/solver/basis, example.com/gramian/solver/design, example.com/gramian/solver/refusal, example.com/gramian/solver/note, example.com/gramian/solver/internal, example.com/gramian/solver/cores]
          deny:
            - {pkg: example.com/gramian/solver, desc: it is a layer above}
        solver-sum:
          files: ["**/solver/sum/*.go", "!$test"]
          list-mode: lax
          allow: [example.com/gramian/solver/formula, example.com/gramian/solver/basis, example.com/gramian/solver/design, example.com/gramian/solver/refusal, example.com/gramian/solver/note, example.com/gramian/solver/sum, example.com/gramian/solver/internal, example.com/gramian/solver/cores]
          deny:
            - {pkg: example.com/gramian/solver, desc: it is a layer above}
        solver-kept:
          files: ["**/solver/kept/*.go", "!$test"]
          list-mode: lax
          allow: [example.com/gramian/solver/design, example.com/gramian/solver/refusal, example.com/gramian/solver/note, example.com/gramian/solver/internal]
          deny:
            - {pkg: example.com/gramian/solver, desc: it is a layer above}
        solver-estimate:
          files: ["**/solver/estimate/*.go", "**/solver/family/*.go", "**/solver/hypothesis/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver/pass, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/absorb, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/covariance, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/plan, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/multipass, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/infer, desc: it is a layer above}
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver-pass:
          files: ["**/solver/pass/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver/absorb, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/covariance, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/plan, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/multipass, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/infer, desc: it is a layer above}
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver-absorb:
          files: ["**/solver/absorb/*.go", "**/solver/covariance/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver/plan, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/multipass, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/infer, desc: it is a layer above}
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver-plan:
          files: ["**/solver/plan/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver/multipass, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/infer, desc: it is a layer above}
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver-multipass:
          files: ["**/solver/multipass/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver/infer, desc: it is a layer above}
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver-infer:
          files: ["**/solver/infer/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver-internal:
          files: ["**/solver/internal/**/*.go", "**/solver/cores/*.go", "!**/solvertest/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/solver/formula, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/basis, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/design, example.com/gramian/solver/refusal, example.com/gramian/solver/note, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/sum, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/estimate, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/infer, desc: it is a layer above}
            - {pkg: example.com/gramian/solver/multipass, desc: it is a layer above}
            - {pkg: example.com/gramian/solver$, desc: it is a layer above}
        solver:
          files: ["**/solver/*.go", "**/solver/**/*.go"]
          deny:
            - {pkg: example.com/gramian/server, desc: the solver is a library of its own}
            - {pkg: example.com/gramian/gen, desc: the solver is a library of its own}
            - {pkg: google.golang.org, desc: the solver is a library of its own}
        # In server/internal, a package imports only those below it: service, fitting, ledger, query, rollup or mirror, model.
        service:
          files: ["**/server/internal/service/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/server/store, desc: handlers reach the store through ledger and query}
        below-service:
          files: ["**/server/internal/fitting/*.go", "**/server/internal/ledger/*.go", "**/server/internal/query/*.go", "**/server/internal/rollup/*.go", "**/server/internal/mirror/*.go", "**/server/internal/model/*.go"]
          deny:
            - {pkg: google.golang.org/grpc, desc: only service knows gRPC}
            - {pkg: example.com/gramian/server/internal/service, desc: only service knows gRPC}
            - {pkg: example.com/gramian/server/internal/guard, desc: only service knows gRPC}
            - {pkg: example.com/gramian/server/internal/rpcerr, desc: only service knows gRPC}
        ledger:
          files: ["**/server/internal/ledger/*.go"]
          deny:
            - {pkg: example.com/gramian/server/internal/fitting, desc: it is a layer above}
        query:
          files: ["**/server/internal/query/*.go", "!$test"]
          deny:
            - {pkg: example.com/gramian/server/internal/fitting, desc: it is a layer above}
            - {pkg: example.com/gramian/server/internal/ledger, desc: it is a layer above}
        model:
          files: ["**/server/internal/rollup/*.go", "**/server/internal/mirror/*.go", "**/server/internal/model/*.go"]
          deny:
            - {pkg: example.com/gramian/server/internal/fitting, desc: it is a layer above}
            - {pkg: example.com/gramian/server/internal/ledger, desc: it is a layer above}
            - {pkg: example.com/gramian/server/internal/query, desc: it is a layer above}
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      # The solver's tests take their vocabulary from solvertest.
      - {path: ^solver/.*_test\.go$, linters: [revive], text: dot-imports}
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - example.com/gramian
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
