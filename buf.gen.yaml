version: v2
plugins:
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go]
    out: gen/go
    opt: paths=source_relative
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go-grpc]
    out: gen/go
    opt: paths=source_relative
  - local: [go, -C, tools, run, ./protoc-gen-openapi]
    out: gen/openapi
    strategy: all
