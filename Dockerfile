# docker build --tag pixgauge .                      for NVIDIA GPUs, Turing to Blackwell
# docker build --tag pixgauge:cpu --target cpu .     for the CPU alone

# Only its toolkit is used. The program carries the CUDA runtime, and the driver is the host's.
FROM nvidia/cuda:13.0.2-devel-ubuntu24.04 AS toolkit

FROM debian:12-slim AS sources
WORKDIR /source
COPY scripts/common.sh scripts/
RUN ["bash", "-c", "source scripts/common.sh && install_build_packages"]
COPY . .

FROM sources AS build-cpu
RUN scripts/package -DPIXGAUGE_CUDA=OFF

FROM sources AS build-gpu
RUN --mount=from=toolkit,source=/usr/local/cuda-13.0,target=/usr/local/cuda \
    CUDACXX=/usr/local/cuda/bin/nvcc scripts/package -DPIXGAUGE_CUDA=ON -DPIXGAUGE_NVJPEG=ON

# It listens beyond loopback, so it starts only with PIXGAUGE_API_KEY or PIXGAUGE_NO_AUTH.
FROM debian:12-slim AS runtime
ENV PIXGAUGE_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["pixgauge", "health"]
ENTRYPOINT ["pixgauge"]

FROM runtime AS cpu
# hadolint ignore=DL3008
RUN --mount=from=build-cpu,source=/source/build,target=/package \
    apt-get update \
    && apt-get install --yes --no-install-recommends /package/pixgauge_*.deb \
    && rm -rf /var/lib/apt/lists/*
ENV PIXGAUGE_BACKEND=cpu
USER 10001:10001

FROM runtime AS gpu
# hadolint ignore=DL3008
RUN --mount=from=build-gpu,source=/source/build,target=/package \
    apt-get update \
    && apt-get install --yes --no-install-recommends /package/pixgauge_*.deb \
    && rm -rf /var/lib/apt/lists/*
# The hardware JPEG decoder is part of the driver's video capability.
ENV PIXGAUGE_BACKEND=cuda \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,video \
    NVIDIA_REQUIRE_CUDA="cuda>=13.0"
USER 10001:10001
