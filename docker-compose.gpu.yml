# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up
services:
  api:
    environment:
      LINTEL_DEVICE: cuda # rather than auto, so that a missing GPU is an error
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
