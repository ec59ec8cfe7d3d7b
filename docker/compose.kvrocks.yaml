# Apache Kvrocks in place of Redis, at the same URL. Lay it over compose.yaml; see docs/operate/scale.md#kvrocks.
services:
  redis:
    image: apache/kvrocks:2.14.0
    user: kvrocks
    entrypoint: !override
      - sh
      - -c
      # Kvrocks leaves its command line in ps, so the password goes in a file.
      - >-
        config=$$(mktemp) && cat /kvrocks.conf >"$$config" && echo "requirepass $$REDISCLI_AUTH" >>"$$config" &&
        exec kvrocks -c "$$config" --dir /var/lib/kvrocks --pidfile /var/run/kvrocks/kvrocks.pid
        --bind 0.0.0.0 --port 6379
    command: !reset []
    volumes: !override ["./kvrocks.conf:/kvrocks.conf:ro", "kvrocks:/var/lib/kvrocks"]
    ulimits:
      nofile: 65536

volumes:
  kvrocks:
