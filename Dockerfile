# `make dist` builds the same image without a Docker daemon.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
        -ldflags "-s -w -X strata.dev/strata/pkg/cli.version=$VERSION" -o /out/strata ./cmd/strata \
    && install -D -m 0644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt \
    && install -d -m 1777 /out/tmp

FROM scratch
COPY --from=build /out/ /
# Numeric, so that the kubelet can verify runAsNonRoot. Any other user ID works too.
USER 65532:65532
ENV HOME=/tmp
ENTRYPOINT ["/strata"]
