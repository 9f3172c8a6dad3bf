version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        # Messages for a person; results go through writers whose errors are checked.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down only. docs/architecture.md draws the layers.
    depguard:
      rules:
        cuda-binding:
          files: ["$all", "!**/gpu/*.go", "!**/examples/ondevice/*.go"]
          deny:
            - {pkg: gorgonia.org/cu, desc: importing it links libcuda and exits without a GPU}
        bottom:
          list-mode: lax
          files: ["**/graph/*.go", "**/internal/rng/*.go", "**/internal/op/*.go", "**/kernels/*.go", "!$test"]
          allow:
            - github.com/edgefeed/edgefeed/internal/mem
            - github.com/edgefeed/edgefeed/internal/par
            - github.com/edgefeed/edgefeed/internal/rng
          deny:
            - {pkg: github.com/edgefeed/edgefeed, desc: the lowest layers import only utilities}
        back-ends:
          files: ["**/internal/cpu/*.go", "**/gpu/*.go", "!$test"]
          deny:
            - {pkg: github.com/edgefeed/edgefeed/sampler, desc: back ends do not know recipes}
            - {pkg: github.com/edgefeed/edgefeed/embedding, desc: back ends do not know recipes}
            - {pkg: github.com/edgefeed/edgefeed/loader, desc: back ends do not know recipes}
            - {pkg: github.com/edgefeed/edgefeed/datasets, desc: back ends do not read files}
        recipes:
          files: ["**/sampler/*.go", "**/embedding/*.go", "**/internal/pipeline/*.go", "!$test"]
          deny:
            - {pkg: github.com/edgefeed/edgefeed/gpu, desc: recipes reach a back end through internal/op}
            - {pkg: github.com/edgefeed/edgefeed/loader, desc: imports point down}
            - {pkg: github.com/edgefeed/edgefeed/datasets, desc: imports point down}
        loader:
          files: ["**/loader/**/*.go", "**/loader/*.go", "**/eval/*.go", "!$test"]
          deny:
            - {pkg: github.com/edgefeed/edgefeed/gpu, desc: a program with its own arrays must not link CUDA}
            - {pkg: github.com/edgefeed/edgefeed/datasets, desc: a program with its own arrays must not link Parquet}
        examples:
          files: ["**/examples/**/*.go", "!$test"]
          deny:
            - {pkg: github.com/edgefeed/edgefeed/internal, desc: examples use the public API}
        datasets:
          files: ["**/datasets/**/*.go", "**/datasets/*.go", "!$test"]
          deny:
            - {pkg: github.com/edgefeed/edgefeed/gpu, desc: reading files needs no device}
            - {pkg: github.com/edgefeed/edgefeed/loader, desc: datasets and loader are peers}
  exclusions:
    rules:
      # cgo writes 0 == 0 into its pointer checks.
      - {path: ^gpu/, linters: [gocritic], text: dupSubExpr}

formatters:
  enable:
    - gofmt
    - goimports
