# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t empathos:cpu .
#   docker build -f deploy/Dockerfile --target cuda -t empathos:cuda .

FROM debian:12-slim AS base
# A fixed id, so that a volume stays readable to the next build.
RUN useradd --uid 10001 --home-dir /var/lib/empathos --shell /usr/sbin/nologin empathos
ENV EMPATHOS_HOST=0.0.0.0 \
    EMPATHOS_HOME=/var/lib/empathos \
    EMPATHOS_LOG_FORMAT=json \
    XDG_CACHE_HOME=/var/cache/empathos \
    LANG=C.UTF-8
EXPOSE 8000
# The first start downloads and converts the models.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20m \
    CMD curl -fsS --noproxy '*' "http://127.0.0.1:${EMPATHOS_PORT:-8000}/ready"
ENTRYPOINT ["empathos"]
CMD ["serve"]

# PyTorch's wheels bring CUDA itself, and the NVIDIA Container Toolkit brings the host's driver.
FROM base AS cuda
RUN --mount=target=/source,rw /source/deploy/install cuda && rm -rf /var/lib/apt/lists/*
ENV EMPATHOS_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER empathos

FROM base AS cpu
RUN --mount=target=/source,rw /source/deploy/install cpu && rm -rf /var/lib/apt/lists/*
ENV EMPATHOS_DEVICE=cpu
USER empathos
