version: v2
clean: true
inputs:
  - directory: ../../proto
  - directory: rpc
plugins:
  - local: protoc-gen-es
    out: ../../gen/typescript
    opt: [target=ts, import_extension=js]
