# Built from its module, so that Go's checksum database vouches for it on every architecture.
FROM golang:1.26-bookworm AS helm
RUN CGO_ENABLED=0 GOBIN=/out go install -trimpath -ldflags='-s -w' helm.sh/helm/v4/cmd/helm@v4.2.0

FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm ci

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=helm /out/helm /usr/local/bin/helm
WORKDIR /app
# The bundle needs no node_modules.
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
ENV NODE_ENV=production HOME=/tmp
# The replaced operators trusted whatever was mounted under /etc/ssl/certs.
# The rest keeps garbage from piling up, and can only be set before Node starts.
ENV NODE_OPTIONS="--use-system-ca --max-semi-space-size=2" MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=32768
# The base image's `node`: ssh refuses to run as a user who is not in /etc/passwd.
USER 1000:1000
# Node does not reap what a git or Helm that was cut short leaves behind.
ENTRYPOINT ["tini", "--", "node", "/app/dist/cli/main.js"]
CMD ["serve"]
