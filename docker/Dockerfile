# From the project's root: docker build -f docker/Dockerfile -t crawl-cluster .
FROM node:24-bookworm-slim AS base

FROM base AS build
WORKDIR /opt/crawl-cluster
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && rm -r scripts src tsconfig.json

FROM base
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell fonts-liberation tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/crawl-cluster /opt/crawl-cluster
RUN ln -s /opt/crawl-cluster/dist/cli/main.js /usr/local/bin/crawl-cluster \
  && install -d -o node -g node /home/node/files
# The user "node", by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /home/node
# A browser that is killed leaves orphans, which only an init process reaps.
ENTRYPOINT ["tini", "--", "crawl-cluster"]
CMD ["worker"]
