# Bookworm, because its nftables and BIRD are the ones that the tests run on.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY watcher watcher
COPY router router
COPY workers workers
COPY tidegate tidegate
RUN python -m venv /opt/tidegate && /opt/tidegate/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bird2 nftables \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --no-create-home --home-dir /tmp tidegate
COPY --from=build /opt/tidegate /opt/tidegate
ENV PATH=/opt/tidegate/bin:$PATH PYTHONDONTWRITEBYTECODE=1
USER 65532:65532
ENTRYPOINT ["tidegate"]
CMD ["--help"]
