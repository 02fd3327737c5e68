# From the repository's root: docker build --file deploy/Dockerfile --tag quaycast:0.2.0 .

# Any Debian image with python3 (3.11 or later) and its venv module.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# Extras of pyproject.toml, with spaces between. `deep` and `pretrained` add several gigabytes.
ARG EXTRAS="registry msk"
ENV UV_PROJECT_ENVIRONMENT=/opt/quaycast UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir "uv<1"
WORKDIR /source

# The locked dependencies come first, so that a change of source does not install them again.
# Their test suites go, and Arrow's headers and its clients for Flight and the clouds' stores.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-install-project $(for extra in $EXTRAS; do echo "--extra=$extra"; done) \
    && cd /opt/quaycast/lib/python3*/site-packages \
    && find numpy pandas pyarrow scipy sklearn statsmodels -type d -name tests -prune -exec rm -r {} + \
    && rm -rf pyarrow/include pyarrow/*flight* pyarrow/*_s3* pyarrow/*_gcs* pyarrow/*_azure*
COPY README.md LICENSE ./
COPY quaycast quaycast
COPY operators operators
COPY state state
COPY daemon daemon
RUN /opt/uv/bin/uv pip install --python /opt/quaycast --no-deps .

FROM ${BASE}
# LightGBM needs OpenMP's library.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin quaycast
COPY --from=build /opt/quaycast /opt/quaycast
# Inside a container, loopback would be out of reach of probes and published ports.
ENV PATH=/opt/quaycast/bin:$PATH HOME=/tmp QUAYCAST_HOST=0.0.0.0
# With a heap for each thread, a worker keeps far more of the memory that a backlog took.
ENV MALLOC_ARENA_MAX=2
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /tmp
# A missing library should fail the build, and not the first forecast.
RUN python -c "import lightgbm, pyarrow.compute, statsforecast.models, quaycast.daemon.worker.app; from quaycast import forecast"
EXPOSE 8080
ENTRYPOINT ["quaycast"]
CMD ["run"]
