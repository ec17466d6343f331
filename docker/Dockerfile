# The first stage compiles the encoder. Only its folder reaches the second, which has no torch.
FROM python:3.14-slim AS compiler

WORKDIR /tmp/build
COPY requirements.txt pyproject.toml README.md ./
COPY tagger tagger
ARG PLATFORM_LANGUAGE=en
RUN pip install --no-cache-dir --constraint requirements.txt ".[compile]" \
    && python -m tagger.compile /tmp/encoder --language "$PLATFORM_LANGUAGE"

FROM python:3.14-slim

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
