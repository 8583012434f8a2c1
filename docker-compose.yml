# Settings can go in a file named .env beside this one; docs/settings.md lists them.
name: actiond

x-actiond: &actiond
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  env_file:
    - path: .env
      required: false
  volumes:
    - data:/data
    - models:/models
  networks: [default, private]
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *actiond
    command: serve --host 0.0.0.0 --workers 0
    environment:
      ACTIOND_REDIS_URL: redis://redis:6379/0
      # Safe only while the port is published on loopback. Set ACTIOND_API_KEY before you widen it.
      ACTIOND_ALLOW_NO_KEY: "true"
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *actiond
    command: worker --port 8000
    environment:
      ACTIOND_REDIS_URL: redis://redis:6379/0

  redis:
    image: redis:7-alpine
    # Nothing in Redis needs to last: the queue is rebuilt from the data volume.
    command: ["redis-server", "--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru"]
    restart: unless-stopped
    networks: [private]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 2s

networks:
  private:
    internal: true

volumes:
  data:
  models:
