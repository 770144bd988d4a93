# Label Studio, PostgreSQL, Redis, the backend and its workers. Copy .env.example to .env first.
name: labelthrift-full

x-labelthrift: &labelthrift
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  volumes: ["cache:/data", "encoders:/opt/hub"]
  environment:
    LABEL_STUDIO_URL: http://label-studio:8080
    LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-http://localhost:8080}
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?set it in docker/.env}
    BASIC_AUTH_USER: ${BASIC_AUTH_USER:?set it in docker/.env}
    BASIC_AUTH_PASS: ${BASIC_AUTH_PASS:?set it in docker/.env}
    BACKEND_URL: http://labelthrift.internal:9090
    DATABASE_URL: postgresql://labelstudio:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/labelthrift
    STORAGE_HOSTS: ${STORAGE_HOSTS:-}
    REDIS_URL: redis://redis:6379/0
    # Each of these is passed on only if it is set, since an empty one would count as a value.
    HF_ENDPOINT:
    HF_TOKEN:
    HF_HUB_OFFLINE:

services:
  backend:
    <<: *labelthrift
    ports: ["${LISTEN_ON:-127.0.0.1}:9090:9090"]
    networks:
      default:
        aliases: [labelthrift.internal] # Label Studio's API wants a dot in a webhook's host

  worker:
    <<: *labelthrift
    command: [worker]
    healthcheck: {disable: true} # it serves no HTTP; `doctor` and /metrics watch it
    stop_grace_period: 1m # to finish its round
    deploy:
      replicas: ${WORKERS:-2}

  label-studio:
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["${LISTEN_ON:-127.0.0.1}:8080:8080"]
    volumes: ["label-studio:/label-studio/data"]
    environment:
      DJANGO_DB: default
      POSTGRE_HOST: postgres
      POSTGRE_PORT: "5432"
      POSTGRE_NAME: labelstudio
      POSTGRE_USER: labelstudio
      POSTGRE_PASSWORD: ${POSTGRES_PASSWORD}
      LABEL_STUDIO_HOST: ${LABEL_STUDIO_PUBLIC_URL:-http://localhost:8080}
      # Behind TLS, Label Studio refuses every sign-in unless its address is listed here.
      CSRF_TRUSTED_ORIGINS: ${LABEL_STUDIO_ORIGIN:-${LABEL_STUDIO_PUBLIC_URL:-http://localhost:8080}}
      LABEL_STUDIO_USERNAME: ${LABEL_STUDIO_USERNAME:?set it in docker/.env}
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:?set it in docker/.env}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_API_KEY}
      LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN: "true" # the only kind that can be chosen in advance
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      # The backend is on a private address.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"
      # No analytics, version check or error reports leave the machine.
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""

  postgres:
    image: postgres:16-alpine
    restart: unless-stopped
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    environment:
      POSTGRES_USER: labelstudio
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labelstudio]
      interval: 5s
      start_period: 1m

  redis: # it holds nothing that must outlast a restart
    image: redis:7-alpine
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  cache:
  encoders:
  label-studio:
  postgres:
