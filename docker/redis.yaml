# What every Redis container of the compose files extends.
services:
  redis:
    image: redis:7
    user: redis
    entrypoint: [sh, /redis.sh]
    command: [server]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    volumes: ["./redis.sh:/redis.sh:ro"]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      test: [CMD-SHELL, 'redis-cli -h "$${ADDRESS:-127.0.0.1}" -p "$${PORT:-6379}" ping | grep -q PONG']
      interval: 2s
      # A long append-only file takes a while to load.
      start_period: 10m
