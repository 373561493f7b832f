# docs/deploy.md explains each of these. Settings, as EMPATHOS_<NAME>, go in .env.
#   docker compose up                          the server and a simulated Pepper
#   docker compose --profile gpu up gpu        the server and its writer on a GPU
#   docker compose --profile robot up robot    the server and a bridge to a real robot
#   docker compose --profile fleet up proxy    two servers, their writer, proxy and PostgreSQL
name: empathos

# One service builds each image, and the others that use it depend on that one.
x-image: &image
  image: empathos:cpu
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging { driver: local }  # which rotates them

x-models: &models
  EMPATHOS_MODELS: ${MODELS:+/models}

x-outside-writer: &outside-writer
  EMPATHOS_WRITER: ${EMPATHOS_WRITER:-http://writer:8000/v1}
  EMPATHOS_WRITER_MODEL: ${EMPATHOS_WRITER_MODEL:-HuggingFaceTB/SmolLM3-3B}

x-gpu: &gpu
  reservations:
    devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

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
  image: empathos:fleet
  environment:
    <<: [*models, *outside-writer]
    EMPATHOS_DATABASE: postgresql://empathos@database/empathos
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  volumes:
    - fleet-recordings:/var/lib/empathos
    - cache:/var/cache/empathos
    - ${MODELS:-no-models}:/models:ro
  depends_on: &fleet-needs
    database: { condition: service_healthy }
    writer: { condition: service_healthy }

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
    build: { context: ., dockerfile: deploy/Dockerfile, target: cpu }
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
    environment:
      <<: [*models, *outside-writer]
    deploy: { resources: *gpu }
    depends_on:
      writer: { condition: service_healthy }  # which must find its share of the memory free

  # The default writer's model. Only the servers can reach it.
  writer:
    profiles: [gpu, fleet]
    image: vllm/vllm-openai:v0.33.0
    entrypoint: [vllm, serve]
    command: >-
      HuggingFaceTB/SmolLM3-3B --revision fcdab600285a1a9288ed2b08a38e2499bb9cca79
      --default-chat-template-kwargs '{"enable_thinking": false}'
      --override-generation-config '{"temperature": 0}'
      --enable-auto-tool-choice --tool-call-parser hermes
      --max-model-len 32768 --gpu-memory-utilization ${WRITER_GPU_SHARE:-0.5} ${WRITER_FLAGS:-}
    environment: { VLLM_NO_USAGE_STATS: "1", HF_HUB_DISABLE_TELEMETRY: "1" }
    volumes:
      - writer-cache:/root/.cache
      - ${ADAPTERS:-no-models}:/adapters:ro
    shm_size: 1gb
    restart: unless-stopped
    logging: *logging
    deploy: { replicas: "${WRITERS:-1}", resources: *gpu }
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8000/health"]
      interval: 10s
      start_period: 20m

  robot:
    <<: *image
    profiles: [robot]
    command: [bridge, --wait]
    env_file: [{ path: .env, required: false }]  # with EMPATHOS_ROBOT and EMPATHOS_KEY
    network_mode: host  # the robot connects back, to deliver its audio
    healthcheck: { disable: true }
    depends_on:
      server: { condition: service_healthy }

  server-one:
    <<: *fleet-server
    build: { context: ., dockerfile: deploy/Dockerfile, target: cpu }

  server-two:
    <<: *fleet-server
    depends_on:
      <<: *fleet-needs
      server-one: { condition: service_started }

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
  writer-cache:
  no-models:  # stands empty where MODELS or ADAPTERS names no folder
