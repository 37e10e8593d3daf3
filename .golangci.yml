# Serves both modules: run `make lint`.
version: "2"

run:
  build-tags: [eso, system, node]
  relative-path-mode: cfg
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/secretseed/secretseed]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forcetypeassert
    - gocheckcompilerdirectives
    - gochecksumtype
    - gocognit
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - noctx
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    gochecksumtype:
      default-signifies-exhaustive: false
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
        - G101 # names with "password" or "secret" in them are the subject here
        - G104 # errcheck's job
        - G304 # reading the files that the user names is the job
    misspell:
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true

    # Which of our packages may import which. In a lax rule the longest matching
    # prefix wins, and a trailing $ matches one package exactly.
    depguard:
      rules:
        product:
          list-mode: lax
          files: ["!**/e2e/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: the product uses client-go alone}
            - {pkg: github.com/external-secrets, desc: the product reads ESO's objects without its packages}
            - {pkg: github.com/secretseed/secretseed/e2e, desc: the product does not import its tests}
        randomness:
          list-mode: lax
          files: ["**/generator/internal/value/**", "!$test"]
          deny:
            - {pkg: math/rand, desc: values come from crypto/rand}
        cmd:
          list-mode: lax
          files: ["**/cmd/secretseed/**"]
          allow:
            - github.com/secretseed/secretseed/cmd/secretseed/internal
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator$
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "the command imports only specs, generator and report"}
        specs:
          list-mode: lax
          files: ["**/specs/**"]
          allow:
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: specs imports only the leaf packages}
        leaves:
          list-mode: lax
          files: ["**/internal/nearest/**", "**/internal/yamldoc/**"]
          allow:
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: a leaf package imports only another leaf}
        report:
          list-mode: lax
          files: ["**/generator/report/**"]
          allow:
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: report imports only the leaf packages}
        state:
          list-mode: lax
          files: ["**/generator/internal/state/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "state imports only the leaf packages"}
        plan:
          list-mode: lax
          files: ["**/generator/internal/plan/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/plan
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
            - github.com/secretseed/secretseed/generator/internal/change
            - github.com/secretseed/secretseed/generator/internal/step
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "plan imports only change, step, specs, state and report"}
        change:
          list-mode: lax
          files: ["**/generator/internal/change/**", "**/generator/internal/step/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/change
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/step
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/specs
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "change knows nothing of plan, and makes no request"}
        value:
          list-mode: lax
          files: ["**/generator/internal/value/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/value
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "value imports only specs and state"}
        kube:
          list-mode: lax
          files: ["**/generator/internal/kube/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/sleep
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "kube imports only state and sleep"}
        eso:
          list-mode: lax
          files: ["**/generator/internal/delivery/eso/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/delivery/eso
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator/internal/sleep
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/value
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "eso writes no Secret, and knows nothing of a pass"}
        target:
          list-mode: lax
          files: ["**/generator/internal/target/**", "!**/target/calls/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/target
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "target imports only specs and state"}
        calls:
          list-mode: lax
          files: ["**/generator/internal/target/calls/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/change
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/observe
            - github.com/secretseed/secretseed/generator/internal/sleep
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/step
            - github.com/secretseed/secretseed/generator/internal/store
            - github.com/secretseed/secretseed/generator/internal/target
            - github.com/secretseed/secretseed/specs
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "calls carries out one step, and decides nothing"}
        store:
          list-mode: lax
          files: ["**/generator/internal/store/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/store
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/state
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "store imports only kube and state"}
        observe:
          list-mode: lax
          files: ["**/generator/internal/observe/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/observe
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/plan
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/store
            - github.com/secretseed/secretseed/generator/internal/value
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/generator/internal/change
            - github.com/secretseed/secretseed/generator/internal/step
            - github.com/secretseed/secretseed/generator/report
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "observe reaches no service and no consumer"}
        reconcile:
          list-mode: lax
          files: ["**/generator/internal/reconcile/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/reconcile
            - github.com/secretseed/secretseed/generator/internal/delivery$
            - github.com/secretseed/secretseed/generator/internal/events
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/observe
            - github.com/secretseed/secretseed/generator/internal/plan
            - github.com/secretseed/secretseed/generator/internal/sleep
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/store
            - github.com/secretseed/secretseed/generator/internal/target
            - github.com/secretseed/secretseed/generator/internal/value
            - github.com/secretseed/secretseed/generator/internal/workers
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator/internal/change
            - github.com/secretseed/secretseed/generator/internal/step
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "reconcile knows neither restore nor the loop"}
        restore:
          list-mode: lax
          files: ["**/generator/internal/restore/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/restore
            - github.com/secretseed/secretseed/generator/internal/delivery$
            - github.com/secretseed/secretseed/generator/internal/events
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/observe
            - github.com/secretseed/secretseed/generator/internal/plan
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/store
            - github.com/secretseed/secretseed/generator/internal/workers
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/specs
            - github.com/secretseed/secretseed/generator/internal/value
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "restore calls no target, and makes no value"}
        loop:
          list-mode: lax
          files: ["**/generator/internal/loop/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/loop
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/sleep
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/specs
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "the loop knows a pass only as a function"}
        delivery:
          list-mode: lax
          files: ["**/generator/internal/delivery/*.go"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/delivery
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/sleep
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/specs
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "delivery does not write our Secrets"}
        check:
          list-mode: lax
          files: ["**/generator/internal/check/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/check
            - github.com/secretseed/secretseed/generator/internal/delivery/eso
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/internal/nearest
            - github.com/secretseed/secretseed/internal/yamldoc
            - github.com/secretseed/secretseed/specs
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "check only reads, and knows nothing of a pass"}
        eso-stays-behind-delivery:
          list-mode: lax
          files: ["!**/generator/internal/delivery/**", "!**/generator/internal/check/**", "!$test"]
          deny:
            - {pkg: github.com/secretseed/secretseed/generator/internal/delivery/eso, desc: "only delivery and check know ESO's objects"}
        importer:
          list-mode: lax
          files: ["**/generator/internal/importer/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/importer
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/state
            - github.com/secretseed/secretseed/generator/internal/value
            - github.com/secretseed/secretseed/generator/report
            - github.com/secretseed/secretseed/specs
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "importer only reads"}
        events:
          list-mode: lax
          files: ["**/generator/internal/events/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/events
            - github.com/secretseed/secretseed/generator/internal/kube
            - github.com/secretseed/secretseed/generator/internal/store
            - github.com/secretseed/secretseed/generator/report
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "events imports only kube, store and report"}
        workers:
          list-mode: lax
          files: ["**/generator/internal/workers/**"]
          allow:
            - github.com/secretseed/secretseed/generator/internal/workers
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: "workers imports nothing of ours"}
        pure-plan:
          list-mode: lax
          files: ["**/generator/internal/plan/**", "**/generator/internal/change/**", "**/generator/internal/observe/**", "!$test"]
          deny:
            - {pkg: os, desc: "plan, change and observe do no I/O"}
            - {pkg: net, desc: "plan, change and observe do no I/O"}
            - {pkg: k8s.io/client-go, desc: "plan, change and observe do no I/O"}
            - {pkg: crypto/rand, desc: "plan, change and observe have no randomness"}
            - {pkg: math/rand, desc: "plan, change and observe have no randomness"}
        e2e:
          list-mode: lax
          files: ["**/e2e/**"]
          allow:
            - github.com/secretseed/secretseed/e2e
          deny:
            - {pkg: github.com/secretseed/secretseed, desc: e2e runs the binary and imports nothing of the product}

  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs, write throwaway files and use seeded randomness.
      - {path: '(_test\.go$|^e2e/)', linters: [gosec]}
      - {path: '_test\.go$', linters: [noctx, unparam]}
