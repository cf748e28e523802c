FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
ARG EXTRAS=postgres
RUN python -m venv /opt/wakeful \
    && /opt/wakeful/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
# Debian keeps only the latest build of a package, so a pinned version would soon stop installing.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*
# The owner of the folder that is mounted as /workspace.
ARG UID=1000
RUN useradd --no-log-init --create-home --uid "${UID}" wakeful \
    && install --directory --owner wakeful --mode 700 /state /workspace \
    && ln -s /opt/wakeful/bin/wakeful /usr/local/bin/wakeful
COPY --from=build /opt/wakeful /opt/wakeful
USER ${UID}
ENV WAKEFUL_STATE_DIR=/state WAKEFUL_ALLOWED_HOSTS=localhost
WORKDIR /workspace
EXPOSE 5050
ENTRYPOINT ["wakeful"]
CMD ["serve", "--host", "0.0.0.0"]
