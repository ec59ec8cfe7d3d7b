# A master, a replica and three sentinels. Lay it over compose.yaml; see docs/operate/docker.md.
x-client: &client
  environment:
    CRAWL_CLUSTER_REDIS: redis+sentinel://:${REDIS_PASSWORD}@sentinel-1,sentinel-2,sentinel-3/crawl?sentinelPassword=${REDIS_PASSWORD}
  depends_on:
    redis-2: { condition: service_healthy }
    sentinel-1: { condition: service_healthy }
    sentinel-2: { condition: service_healthy }
    sentinel-3: { condition: service_healthy }

services:
  worker: *client
  dashboard: *client
  cli: *client

  redis:
    ports: !reset []
    environment: { ADDRESS: "${SUBNET:-172.29.83}.11" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.11" } }

  redis-2:
    extends: { file: redis.yaml, service: redis }
    command: [replica, "${SUBNET:-172.29.83}.11"]
    environment: { ADDRESS: "${SUBNET:-172.29.83}.12" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.12" } }
    volumes: ["redis-2:/data"]

  sentinel-1:
    extends: { file: redis.yaml, service: redis }
    command: [sentinel, "${SUBNET:-172.29.83}.11"]
    environment: { ADDRESS: "${SUBNET:-172.29.83}.21", PORT: 26379 }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.21" } }
    volumes: ["sentinel-1:/data"]
    depends_on: { redis: { condition: service_healthy } }

  sentinel-2:
    extends: { file: redis.yaml, service: redis }
    command: [sentinel, "${SUBNET:-172.29.83}.11"]
    environment: { ADDRESS: "${SUBNET:-172.29.83}.22", PORT: 26379 }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.22" } }
    volumes: ["sentinel-2:/data"]
    depends_on: { redis: { condition: service_healthy } }

  sentinel-3:
    extends: { file: redis.yaml, service: redis }
    command: [sentinel, "${SUBNET:-172.29.83}.11"]
    environment: { ADDRESS: "${SUBNET:-172.29.83}.23", PORT: 26379 }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.23" } }
    volumes: ["sentinel-3:/data"]
    depends_on: { redis: { condition: service_healthy } }

# Redis processes remember each other by address, so theirs are fixed.
networks:
  default:
    ipam:
      config:
        - subnet: ${SUBNET:-172.29.83}.0/24
          ip_range: ${SUBNET:-172.29.83}.128/25

volumes:
  redis-2:
  sentinel-1:
  sentinel-2:
  sentinel-3:
