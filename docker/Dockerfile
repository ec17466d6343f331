# The first stage compiles the encoder. Only its folder reaches the second, which has no torch.
FROM mambaorg/micromamba:2 AS compiler

# torch comes from conda-forge, since PyPI's build for Linux brings gigabytes of CUDA.
WORKDIR /tmp/build
COPY --chown=$MAMBA_USER requirements.txt .
RUN micromamba install --yes --name base --override-channels --channel conda-forge \
        python=3.11 pip "pytorch=$(sed -n 's/^torch==//p' requirements.txt)=cpu_generic*"
COPY --chown=$MAMBA_USER pyproject.toml README.md ./
COPY --chown=$MAMBA_USER tagger tagger
ARG PLATFORM_LANGUAGE=en
RUN /opt/conda/bin/python -m pip install --no-cache-dir --constraint requirements.txt ".[compile]" \
    && /opt/conda/bin/python -m tagger.compile /tmp/encoder --language "$PLATFORM_LANGUAGE"

FROM python:3.11-slim

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --constraint requirements.txt ".[advisor,discovery]" \
        "celery[redis]" dj-database-url gunicorn psycopg2-binary whitenoise \
    && useradd --system --no-create-home site \
    && install -d -o site /data
COPY --from=compiler /tmp/encoder /opt/encoder
USER site

ARG PLATFORM_LANGUAGE=en
ENV PLATFORM_LANGUAGE=$PLATFORM_LANGUAGE PLATFORM_ENCODER=/opt/encoder PLATFORM_DATA_DIR=/data
ENV PYTHONPATH=/app/platform PYTHONUNBUFFERED=1

EXPOSE 8000
CMD ["gunicorn", "config.wsgi", "--bind=0.0.0.0:8000", "--workers=2", "--threads=4", "--no-control-socket"]
