# Needs TRACECHAT_SECRET_KEY and POSTGRES_PASSWORD in .env: see docs/deployment.md.
services:
  web:
    build: .
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    ports: ["127.0.0.1:8000:8000"]
    env_file: .env
    environment:
      TRACECHAT_SECRET_KEY: ${TRACECHAT_SECRET_KEY:?}
      DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD:?}@postgres/postgres
      REDIS_URL: redis://redis
      TRACECHAT_DATA_DIR: /home/tracechat/data
    volumes:
      # Your tools and MCP file. Paths in .env, such as local/tools.py, then mean the same in and out of Docker.
      - ./local:/home/tracechat/local:ro
      - data:/home/tracechat/data
    # For a model that runs on the host.
    extra_hosts: ["host.docker.internal:host-gateway"]
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_started }
    init: true
    restart: unless-stopped
    stop_grace_period: 15s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  data:
  database:
