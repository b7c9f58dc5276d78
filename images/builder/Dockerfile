# Build from the repository's root: docker build -f images/builder/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./images/builder

# Buildah and its libraries, and no shell.
FROM debian:12-slim AS buildah
RUN apt-get update && apt-get install -y --no-install-recommends buildah ca-certificates && mkdir -p /out/var/tmp && \
    cp -L --parents /usr/bin/buildah /etc/ssl/certs/ca-certificates.crt $(ldd /usr/bin/buildah | grep -o '/[^ ]*') /out && \
    echo 'root:x:0:0:root:/work:' >/out/etc/passwd

FROM scratch
COPY --from=buildah /out /
COPY --from=build /out /usr/bin
ENTRYPOINT ["/usr/bin/builder"]
