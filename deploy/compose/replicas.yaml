# A daemon on each of two GPUs, behind HAProxy, with stored images and jobs in Valkey:
#   PIXGAUGE_API_KEY=... VALKEY_PASSWORD=... docker compose -f replicas.yaml up --build
name: pixgauge

x-replica: &replica
  extends: {file: replica.yaml, service: replica}
  environment:
    PIXGAUGE_STORE: redis://:${VALKEY_PASSWORD:?Set it to letters and digits}@valkey:6379
    PIXGAUGE_DRAIN_DELAY: "5"
    PIXGAUGE_MEMORY: ${PIXGAUGE_MEMORY:-4G} # Each would otherwise take half of the host's.
  networks:
    default: {aliases: [replica]}
  depends_on: [valkey]

services:
  gpu0:
    <<: *replica
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["0"], capabilities: [gpu, compute, utility, video]}]

  gpu1:
    <<: *replica
    build: !reset null # It runs the image that gpu0 builds.
    pull_policy: never
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, device_ids: ["1"], capabilities: [gpu, compute, utility, video]}]

  haproxy:
    image: haproxy:3.2-alpine
    volumes: [./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro]
    ports: ["${PIXGAUGE_PUBLISH:-127.0.0.1:8080}:8080"]
    restart: unless-stopped

  valkey:
    image: valkey/valkey:8.1-alpine
    # A full store must refuse, and never drop what it has accepted.
    command:
      - valkey-server
      - --requirepass
      - ${VALKEY_PASSWORD:?Set it to letters and digits}
      - --maxmemory
      - ${VALKEY_MEMORY:-4gb}
      - --maxmemory-policy
      - noeviction
      - --appendonly
      - "yes"
    volumes: [store:/data]
    restart: unless-stopped

volumes:
  store:
