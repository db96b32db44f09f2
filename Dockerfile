FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/gramian ./cmd/gramian \
    && mkdir /out/data /out/doc && cp LICENSE /out/doc \
    && go run ./cmd/notices $TARGETOS/$TARGETARCH >/out/doc/THIRD_PARTY_NOTICES

# Has root certificates, a writable /tmp, no shell, and the user 65532.
FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/gramian /usr/local/bin/gramian
COPY --from=build /out/doc /usr/share/doc/gramian
COPY --from=build --chown=65532:65532 /out/data /data
# This address refuses to start without TLS and authentication, or --insecure.
ENV GRAMIAN_LISTEN=:50051 GRAMIAN_STORE=/data/models.db
VOLUME /data
EXPOSE 50051
ENTRYPOINT ["/usr/local/bin/gramian"]
CMD ["serve"]
