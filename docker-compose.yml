# Settings can go in a file named .env beside this one; docs/settings.md describes them.
# This file keeps to what Compose 1.27 understands.

x-actiond: &actiond
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  environment:
    ACTIOND_REDIS_URL: redis://redis:6379/0
    # With no key, only this machine and the containers of these networks are answered.
    # Set ACTIOND_API_KEY before you publish the port more widely, or use a host or macvlan network.
    ACTIOND_ALLOW_NO_KEY: subnet
    ACTIOND_SERVER_NAMES: api,worker,${ACTIOND_SERVER_NAMES:-}
    # A name with no value takes it from .env. Older Compose has no optional `env_file`.
    ACTIOND_ALLOW_HOSTS:
    ACTIOND_API_KEY:
    ACTIOND_CLIENT_PATIENCE_S:
    ACTIOND_CORS_ORIGINS:
    ACTIOND_DATABASE_URL:  # unset: SQLite in the data volume
    ACTIOND_DECODER_PATIENCE_S:
    ACTIOND_DRAIN_S:
    ACTIOND_EVENT_RETENTION_DAYS:
    ACTIOND_JOB_RETENTION_DAYS:
    ACTIOND_JSON_LOGS:
    ACTIOND_MAX_EVENT_CLIPS:
    ACTIOND_MAX_JOBS:
    ACTIOND_MAX_REQUESTS:
    ACTIOND_MAX_STREAMS:
    ACTIOND_MAX_UPLOAD:
    ACTIOND_MIN_FREE_DISK:
    ACTIOND_MQTT_URL:
    ACTIOND_NOTIFY_URLS:
    ACTIOND_PUBLIC_URL:
    ACTIOND_STORE_URL:
    ACTIOND_WEBHOOK_SECRET:
    ACTIOND_WEIGHTS_DIR:
    ACTIOND_WORKERS:
    AWS_ACCESS_KEY_ID:
    AWS_ALLOW_HTTP:
    AWS_ENDPOINT:
    AWS_REGION:
    AWS_SECRET_ACCESS_KEY:
    HF_ENDPOINT:
    HF_HUB_OFFLINE:
    HF_TOKEN:
    TZ:
  extra_hosts:
    - host.docker.internal:host-gateway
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
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *actiond
    # Its port has only health checks and metrics, at worker:8000 on the default network.
    command: worker --host 0.0.0.0 --port 8000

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

# Named, so that they stay the same whatever this folder is called.
volumes:
  data:
    name: actiond_data
  models:
    name: actiond_models
