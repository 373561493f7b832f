# docs/deploy.md explains each of these. Settings, as EMPATHOS_<NAME>, go in .env.
#   docker compose up                          the server and a simulated Pepper
#   docker compose --profile gpu up gpu        the server on a GPU
#   docker compose --profile robot up robot    the server and a bridge to a real robot
#   docker compose --profile fleet up proxy    two servers, their proxy and PostgreSQL
name: empathos

x-image: &image
  image: empathos:cpu
  pull_policy: never
  build: { context: ., dockerfile: deploy/Dockerfile, target: cpu }
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging { driver: local }  # which rotates them

x-models: &models
  EMPATHOS_MODELS: ${MODELS:+/models}

x-server: &server
  <<: *image
  env_file: [{ path: .env, required: false }]
  environment: *models
  volumes:
    - records:/var/lib/empathos
    - cache:/var/cache/empathos
    - ${MODELS:-no-models}:/models:ro
  stop_grace_period: 30s

x-fleet-server: &fleet-server
  <<: *server
  profiles: [fleet]
  environment:
    <<: *models
    EMPATHOS_DATABASE: postgresql://empathos@database/empathos
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  volumes:
    - fleet-recordings:/var/lib/empathos
    - cache:/var/cache/empathos
    - ${MODELS:-no-models}:/models:ro
  depends_on:
    database: { condition: service_healthy }

# They share the server's loopback, and so need no key.
x-beside-server: &beside-server
  <<: *image
  network_mode: service:server
  healthcheck: { disable: true }
  depends_on:
    server: { condition: service_healthy, restart: true }

services:
  server:
    <<: *server
    ports: ["${PUBLISH_ON:-127.0.0.1}:8000:8000"]

  pepper:
    <<: *beside-server
    command: [simulate]
    environment: *models
    volumes:
      - cache:/var/cache/empathos
      - ${MODELS:-no-models}:/models:ro
    stdin_open: true
    tty: true

  bridge:
    <<: *beside-server
    command: [bridge, --wait]

  gpu:
    <<: *server
    profiles: [gpu]
    image: empathos:cuda
    build: { context: ., dockerfile: deploy/Dockerfile, target: cuda }
    ports: ["${PUBLISH_ON:-127.0.0.1}:8000:8000"]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  robot:
    <<: *image
    profiles: [robot]
    command: [bridge, --wait]
    env_file: [{ path: .env, required: false }]  # with EMPATHOS_ROBOT and EMPATHOS_KEY
    network_mode: host  # the robot connects back, to deliver its audio
    healthcheck: { disable: true }
    depends_on:
      server: { condition: service_healthy }

  server-one: *fleet-server
  server-two: *fleet-server

  proxy:
    profiles: [fleet]
    image: haproxy:2.6
    restart: unless-stopped
    logging: *logging
    environment:
      PROXY_ADDRESS: ":8080"
      SERVER_ONE: server-one:8000
      SERVER_TWO: server-two:8000
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["${PUBLISH_ON:-127.0.0.1}:8080:8080"]
    depends_on: [server-one, server-two]

  database:
    profiles: [fleet]
    image: postgres:15
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: empathos
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, empathos]
      interval: 2s
      retries: 30

volumes:
  records:
  cache:
  fleet-recordings:
  database:
  no-models:  # stands empty where MODELS names no folder
