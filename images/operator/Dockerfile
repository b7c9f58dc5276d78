# Build from the repository's root: docker build -f images/operator/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN GOARCH=$TARGETARCH make module && mkdir -p /out/global-hooks /out/usr/bin && \
    cp -r bin/modules /out/ && cp bin/operator /out/usr/bin/

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out /
# /tmp must be a writable volume.
ENV MODULES_DIR=/modules GLOBAL_HOOKS_DIR=/global-hooks HOME=/tmp LOG_LEVEL=info DEBUG_UNIX_SOCKET=/tmp/debug.socket
USER 64535
ENTRYPOINT ["/usr/bin/operator"]
