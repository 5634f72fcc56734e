name: crossfind

services:
  crossfind:
    build: .
    # Opening the library runs its migrations, before the port is listened on.
    command: ["serve", "/media", "--host", "0.0.0.0", "--port", "8700"]
    user: "${MEDIA_USER:-1000:1000}"
    init: true
    restart: unless-stopped
    environment:
      CROSSFIND_DATABASE_URL: "postgresql://crossfind:${POSTGRES_PASSWORD:-crossfind}@postgres:5432/crossfind"
      CROSSFIND_QDRANT_URL: "http://qdrant:6333"
      CROSSFIND_TOKEN: "${CROSSFIND_TOKEN:-}"
      CROSSFIND_READ_TOKEN: "${CROSSFIND_READ_TOKEN:-}"
      CROSSFIND_ALLOWED_HOSTS: "${CROSSFIND_ALLOWED_HOSTS:-}"
    ports: ["127.0.0.1:8700:8700"]
    networks: [default, stores]
    volumes:
      - "${MEDIA:-./media}:/media:ro"
      - "library:/data"
      - "models:/cache"
    depends_on:
      postgres: { condition: service_healthy }
      qdrant: { condition: service_healthy }
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8700/healthz')"]
      interval: 15s
      start_period: 60s

  postgres:
    image: "postgres:15.14-bookworm"
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: crossfind
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:-crossfind}"
    networks: [stores]
    volumes: ["catalog:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: during its first start it answers on its socket only, and then restarts.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "crossfind"]
      interval: 5s
      retries: 20

  qdrant:
    image: "qdrant/qdrant:v1.20.2"
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    networks: [stores]
    volumes: ["vectors:/qdrant/storage"]
    healthcheck:
      # The image has no curl.
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/6333"]
      interval: 5s
      retries: 60

networks:
  stores:
    internal: true

volumes:
  catalog:
  library:
  models:
  vectors:
