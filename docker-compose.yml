# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" >> .env && docker compose up
name: lintel

services:
  api:
    build: .
    restart: unless-stopped
    depends_on:
      database:
        condition: service_healthy
    environment:
      LINTEL_DATABASE_URL: postgresql://lintel@database/lintel
      PGPASSWORD: ${POSTGRES_PASSWORD:?Put a POSTGRES_PASSWORD of your own in .env}
      # Optional. Each is passed on only if it is set, in the shell or in .env.
      LINTEL_ADMIN_KEY:
      LINTEL_ENCRYPTION_KEY:
      LINTEL_NEXT_ENCRYPTION_KEY:
      LINTEL_IDENTIFY_RISK:
      LINTEL_VERIFY_RISK:
      LINTEL_PALM_METHOD:
      LINTEL_PERIOCULAR_METHOD:
      LINTEL_PERIOCULAR_MODEL:
      LINTEL_RESEARCH_WEIGHTS:
      LINTEL_READ_DATABASE_URLS:
      LINTEL_WORKERS:
    deploy:
      replicas: ${LINTEL_REPLICAS:-1}
    ports:
      - 127.0.0.1:${LINTEL_PORT-8000}:8000 # plain HTTP. With replicas, set LINTEL_PORT to nothing
    volumes:
      - site:/data # holds the encryption key
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s

  # HTTPS for doors and tablets, over all replicas: docker compose --profile proxy up
  proxy:
    profiles: [proxy]
    image: caddy:2
    restart: unless-stopped
    environment:
      LINTEL_HOST: ${LINTEL_HOST:-localhost}
    ports:
      - 443:443
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - proxy:/data # holds its certificate authority

  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    command: [postgres, --shared_buffers=512MB, --log_error_verbosity=terse]
    environment:
      POSTGRES_USER: lintel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a POSTGRES_PASSWORD of your own in .env}
    volumes:
      - database:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the image's first, temporary server answers on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lintel]
      interval: 3s
      retries: 40

volumes:
  site:
  proxy:
  database:
