# One daemon on one GPU:  PIXGAUGE_API_KEY=... docker compose up --build
name: pixgauge

services:
  pixgauge:
    extends: {file: replica.yaml, service: replica}
    ports: ["${PIXGAUGE_PUBLISH:-127.0.0.1:8080}:8080"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu, compute, utility, video]}]
