# A Redis Cluster of three masters, each with a replica. Lay it over compose.yaml; see docs/operate/docker.md.
x-client: &client
  environment:
    CRAWL_CLUSTER_REDIS: redis+cluster://:${REDIS_PASSWORD}@redis,redis-2,redis-3
  depends_on:
    form-cluster: { condition: service_completed_successfully }

services:
  worker: *client
  dashboard: *client
  cli: *client

  redis:
    ports: !reset []
    command: &node [server, --cluster-enabled, "yes", --cluster-node-timeout, "5000"]
    environment: { ADDRESS: "${SUBNET:-172.29.83}.11" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.11" } }

  redis-2:
    extends: { file: redis.yaml, service: redis }
    command: *node
    environment: { ADDRESS: "${SUBNET:-172.29.83}.12" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.12" } }
    volumes: ["redis-2:/data"]

  redis-3:
    extends: { file: redis.yaml, service: redis }
    command: *node
    environment: { ADDRESS: "${SUBNET:-172.29.83}.13" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.13" } }
    volumes: ["redis-3:/data"]

  redis-4:
    extends: { file: redis.yaml, service: redis }
    command: *node
    environment: { ADDRESS: "${SUBNET:-172.29.83}.14" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.14" } }
    volumes: ["redis-4:/data"]

  redis-5:
    extends: { file: redis.yaml, service: redis }
    command: *node
    environment: { ADDRESS: "${SUBNET:-172.29.83}.15" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.15" } }
    volumes: ["redis-5:/data"]

  redis-6:
    extends: { file: redis.yaml, service: redis }
    command: *node
    environment: { ADDRESS: "${SUBNET:-172.29.83}.16" }
    networks: { default: { ipv4_address: "${SUBNET:-172.29.83}.16" } }
    volumes: ["redis-6:/data"]

  form-cluster:
    extends: { file: redis.yaml, service: redis }
    command:
      - form-cluster
      - ${SUBNET:-172.29.83}.11
      - ${SUBNET:-172.29.83}.12
      - ${SUBNET:-172.29.83}.13
      - ${SUBNET:-172.29.83}.14
      - ${SUBNET:-172.29.83}.15
      - ${SUBNET:-172.29.83}.16
    restart: "no"
    healthcheck: { disable: true }
    depends_on:
      redis: { condition: service_healthy }
      redis-2: { condition: service_healthy }
      redis-3: { condition: service_healthy }
      redis-4: { condition: service_healthy }
      redis-5: { condition: service_healthy }
      redis-6: { condition: service_healthy }

# Redis processes remember each other by address, so theirs are fixed.
networks:
  default:
    ipam:
      config:
        - subnet: ${SUBNET:-172.29.83}.0/24
          ip_range: ${SUBNET:-172.29.83}.128/25

volumes:
  redis-2:
  redis-3:
  redis-4:
  redis-5:
  redis-6:
