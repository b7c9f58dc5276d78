# Build from the repository's root: docker build -f images/webhook/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./images/webhook/...

FROM scratch
COPY --from=build /out /usr/bin
USER 64535
ENTRYPOINT ["/usr/bin/webhook"]
