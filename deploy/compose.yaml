# Two web servers and a worker on PostgreSQL and S3, behind nginx.
# Not yet run: see "Containers" in docs/operations.md, which also says what goes in .env and tls/.
name: evalsite

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: evalsite
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}

x-evalsite: &evalsite
  build: ..
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_started}
  environment:
    <<: *s3-keys
    EVALSITE_URL: ${EVALSITE_URL:?}
    EVALSITE_SECRET_KEY: ${EVALSITE_SECRET_KEY:?}
    EVALSITE_PROXIES: 172.30.0.0/24
    EVALSITE_S3_BUCKET: evalsite
    EVALSITE_S3_URL: http://s3:8333
    DATABASE_URL: postgresql://evalsite:${POSTGRES_PASSWORD:?}@postgres/evalsite

services:
  web1: &web
    <<: *evalsite
    command: serve --bind 0.0.0.0:8000 --no-worker
  web2: *web
  worker:
    <<: *evalsite
    command: worker

  nginx:
    image: nginx:stable
    restart: unless-stopped
    depends_on: [web1, web2]
    ports: ["443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/evalsite:ro

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: evalsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username evalsite
      interval: 3s
      retries: 20
    volumes: ["postgres:/var/lib/postgresql/data"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -s3 -dir=/data -master.telemetry=false -volume.max=0 -master.volumeSizeLimitMB=1024
    environment: *s3-keys
    volumes: ["s3:/data"]

networks:
  default:
    ipam:
      config: [{subnet: 172.30.0.0/24}]

volumes:
  postgres:
  s3:
