name: tagger

x-site: &site
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      PLATFORM_LANGUAGE: ${PLATFORM_LANGUAGE:-en}
  read_only: true
  tmpfs: [/tmp]
  environment:
    DATABASE_URL: postgresql://postgres@%2Fvar%2Frun%2Fpostgresql/postgres
    CELERY_BROKER_URL: redis://broker:6379/0
    PLATFORM_ADVISOR: ${PLATFORM_ADVISOR:-}
    TAGGER_ADVISOR_KEY: ${TAGGER_ADVISOR_KEY:-}
  volumes:
    - site-data:/data
    - database-socket:/var/run/postgresql

x-running: &running
  <<: *site
  restart: unless-stopped
  depends_on:
    load:
      condition: service_completed_successfully

services:
  database:
    image: pgvector/pgvector:pg18
    # Reached only through the socket in a shared volume, so there is no password to choose or leak.
    network_mode: none
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust
    shm_size: 1gb
    restart: unless-stopped
    volumes:
      - database-data:/var/lib/postgresql
      - database-socket:/var/run/postgresql
    healthcheck:
      # Over its own loopback, since the socket also answers while the database is first being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30

  broker:
    image: valkey/valkey:9
    command: [valkey-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
      retries: 30

  # Migrates, loads the demo on first use, and prints the admin password.
  load:
    <<: *site
    command: [python, manage.py, demo, --load-only]
    depends_on:
      database:
        condition: service_healthy
      broker:
        condition: service_healthy

  web:
    <<: *running
    ports:
      - 127.0.0.1:${PORT:-8000}:8000

  worker:
    <<: *running
    command: [celery, --app=config.celery, worker, --concurrency=2]

  scheduler:
    <<: *running
    command: [celery, --app=config.celery, beat]

volumes:
  database-data:
  database-socket:
  site-data:
