# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.11-slim

# Add images, audio or video as needed. With "", the image has no PyTorch and is far smaller.
ARG EXTRAS="[models]"
COPY pyproject.toml README.md LICENSE /source/
COPY hlq_ls_plugin /source/hlq_ls_plugin
RUN pip install --no-cache-dir "/source${EXTRAS}"
RUN useradd --create-home --uid 10001 hlq && install -d -o hlq /state

USER hlq
ENV HLQ_STATE_DIR=/state HF_HOME=/state/models HLQ_HOST=0.0.0.0 HLQ_PORT=9090
VOLUME /state
EXPOSE 9090
HEALTHCHECK --start-period=30s \
    CMD python -c "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/health' % os.environ['HLQ_PORT'])"
CMD ["hlq", "serve"]
