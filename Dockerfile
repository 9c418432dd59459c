FROM python:3.14-slim

RUN useradd --uid 10001 --create-home lintel && install -d -o lintel -m 700 /data
ENV LINTEL_DATA_DIR=/data LINTEL_MODEL_DIR=/opt/lintel/models PYTHONUNBUFFERED=1

WORKDIR /opt/lintel
# torch on its own first: it is most of the image, and rarely changes.
COPY constraints.txt .
RUN pip install --no-cache-dir --constraint constraints.txt torch torchvision
COPY pyproject.toml README.md LICENSE ./
COPY migrations migrations
COPY client client
COPY app app
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && lintel models \
    && chmod -R a+rX models \
    && rm -r app client migrations build

USER lintel
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
CMD ["lintel", "serve", "--host", "0.0.0.0"]
