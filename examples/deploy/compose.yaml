# POSTGRES_PASSWORD=... docker compose -f examples/deploy/compose.yaml up --build
name: wakeful

x-wakeful: &wakeful
  build: { context: ../.., dockerfile: examples/deploy/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: ["home:/data"]
  depends_on: { database: { condition: service_healthy } }
  environment:
    WAKEFUL_DATABASE_URL: postgres://wakeful:${POSTGRES_PASSWORD:?}@database/wakeful
    WAKEFUL_URL: ${WAKEFUL_URL:-http://127.0.0.1:8000}
    WAKEFUL_TIMEZONE: ${WAKEFUL_TIMEZONE:-UTC}

services:
  web:
    <<: *wakeful
    command: serve --host 0.0.0.0 --no-worker
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *wakeful
    command: worker
    network_mode: service:web  # So that command agents reach the default WAKEFUL_URL.
  database:
    image: postgres:17
    restart: unless-stopped
    volumes: ["database:/var/lib/postgresql/data"]
    environment: { POSTGRES_USER: wakeful, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}" }
    healthcheck: { test: pg_isready -h 127.0.0.1 -U wakeful, interval: 2s }

volumes:
  home:
  database:
