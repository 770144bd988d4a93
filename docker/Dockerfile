# Build from the top of the checkout: docker build -f docker/Dockerfile -t labelthrift .
ARG BASE=python:3.11-slim
FROM $BASE AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY backend backend
RUN python -m venv /opt/labelthrift \
    && /opt/labelthrift/bin/pip install --no-cache-dir ".[postgres]"
# The default encoders for English, ready to run, so that a container needs no network to start.
RUN HF_HOME=/opt/hub /opt/labelthrift/bin/python -m labelthrift.encoders

FROM $BASE
COPY --from=build /opt/labelthrift /opt/labelthrift
COPY --from=build --chown=1001 /opt/hub /opt/hub
RUN useradd --uid 1001 labelthrift && install -d -o labelthrift -m 700 /data
USER 1001
ENV PATH=/opt/labelthrift/bin:$PATH MODEL_DIR=/data HF_HOME=/opt/hub MPLCONFIGDIR=/tmp/matplotlib
VOLUME /data /opt/hub
EXPOSE 9090
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:9090/health', trust_env=False).raise_for_status()"]
ENTRYPOINT ["labelthrift"]
CMD ["serve", "--host", "0.0.0.0"]
