# Built from its module, so that Go's checksum database vouches for it on every architecture.
# Neither this stage nor the next is emulated when the image is for another one.
FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS helm
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go install -trimpath -ldflags='-s -w' helm.sh/helm/v4/cmd/helm@v4.2.0 \
  && install -D "$(find /go/bin -type f -name helm)" /out/helm

FROM --platform=$BUILDPLATFORM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm ci

FROM node:24-bookworm-slim
# ssh refuses to run as a user who has no name. libnss-unknown gives one to any id that a platform assigns.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git libnss-unknown openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=helm /out/helm /usr/local/bin/helm
WORKDIR /app
# The bundle needs no node_modules.
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
ENV NODE_ENV=production HOME=/tmp
# The replaced operators trusted whatever was mounted under /etc/ssl/certs.
ENV NODE_OPTIONS=--use-system-ca
# So that freed memory goes back to the system.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=32768
# As numbers, so that the kubelet can tell that it is not root.
USER 1000:1000
# Node does not reap what a git or Helm that was cut short leaves behind. V8 reads these flags only as it starts:
# - A young generation of 4 MiB is the smallest that twenty hook calls at once do not outlive.
# - TurboFan costs more than it saves on code this flat, and compiling in the background takes 10 MiB and more.
# - What V8 would give back after each round of checks, the next round takes again.
ENTRYPOINT ["tini", "--", "node", "--min-semi-space-size=4", "--max-semi-space-size=4", "--no-turbofan", \
  "--no-concurrent-recompilation", "--no-memory-reducer", "/app/dist/cli/main.js"]
CMD ["serve"]
