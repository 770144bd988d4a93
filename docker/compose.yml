# The backend, a worker and Redis, beside a Label Studio that you already run.
name: labelthrift

x-labelthrift: &labelthrift
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  depends_on: [redis]
  volumes: ["data:/data", "encoders:/opt/hub"]
  extra_hosts: ["host.docker.internal:host-gateway"]
  environment:
    LABEL_STUDIO_URL: ${LABEL_STUDIO_URL:?as a container reaches it}
    LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-}
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?a Label Studio token}
    BASIC_AUTH_USER: ${BASIC_AUTH_USER:?choose a user name}
    BASIC_AUTH_PASS: ${BASIC_AUTH_PASS:?choose a password}
    BACKEND_URL: ${BACKEND_URL:-}
    DATABASE_URL: ${DATABASE_URL:-}
    STORAGE_HOSTS: ${STORAGE_HOSTS:-}
    LLM_URL: ${LLM_URL:-}
    LLM_API_KEY: ${LLM_API_KEY:-}
    REDIS_URL: redis://redis:6379/0
    # Each of these is passed on only if it is set, since an empty one would count as a value.
    HF_ENDPOINT:
    HF_TOKEN:
    HF_HUB_OFFLINE:

services:
  backend:
    <<: *labelthrift
    ports: ["9090:9090"]
  worker:
    <<: *labelthrift
    command: [worker]
    healthcheck: {disable: true} # it serves no HTTP; `doctor` and /metrics watch it
    stop_grace_period: 1m # to finish its round
  redis:
    image: redis:7-alpine
    restart: unless-stopped

volumes:
  data:
  encoders:
