# Any image with Python 3.11 or later and its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/actiond
COPY pyproject.toml constraints.txt README.md /src/
COPY models /src/models
COPY app /src/app
RUN /opt/actiond/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src

FROM ${BASE}
COPY --from=build /opt/actiond /opt/actiond
RUN useradd --create-home --uid 10001 actiond && install -d -m 700 -o actiond -g actiond /data /models
USER 10001
ENV PATH=/opt/actiond/bin:/usr/local/bin:/usr/bin:/bin \
    ACTIOND_DATA_DIR=/data \
    ACTIOND_CACHE_DIR=/models \
    HF_HOME=/models/hub
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["actiond"]
CMD ["serve", "--host", "0.0.0.0"]
