FROM mambaorg/micromamba:2

# torch comes from conda-forge, since PyPI's build for Linux brings gigabytes of CUDA.
WORKDIR /app
COPY requirements.txt .
RUN micromamba install --yes --name base --override-channels --channel conda-forge \
        python=3.11 pip "pytorch=$(sed -n 's/^torch==//p' requirements.txt)=cpu_generic*" \
    && /opt/conda/bin/python -m pip install --no-cache-dir -r requirements.txt \
    && micromamba clean --all --yes

USER root
RUN install -d -o "$MAMBA_USER" /data
USER $MAMBA_USER
COPY --chown=$MAMBA_USER . .

# The home folder holds the model caches, so the volume keeps them too.
ENV PLATFORM_DATA_DIR=/data HOME=/data PYTHONPATH=/app:/app/platform PYTHONUNBUFFERED=1
ENV PATH=/opt/conda/bin:$PATH

EXPOSE 8000
CMD ["gunicorn", "config.wsgi", "--bind=0.0.0.0:8000", "--workers=2", "--threads=4", "--no-control-socket"]
