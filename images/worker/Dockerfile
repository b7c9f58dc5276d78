# Build from the repository's root: docker build -f images/worker/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./images/worker/...

# kmod and its libraries, and no shell.
FROM debian:12-slim AS kmod
RUN apt-get update && apt-get install -y --no-install-recommends kmod ca-certificates && mkdir /out && \
    cp -L --parents /bin/kmod /etc/ssl/certs/ca-certificates.crt $(ldd /bin/kmod | grep -o '/[^ ]*') /out

FROM scratch
COPY --from=kmod /out /
COPY --from=build /out /usr/bin
ENTRYPOINT ["/usr/bin/worker"]
