# From the checkout's root: docker build -f examples/deploy/Dockerfile -t wakeful .
FROM python:3.13-slim
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock "/src[matrix]" \
    && useradd --create-home wakeful \
    && install -d -o wakeful -m 700 /data
USER wakeful
ENV WAKEFUL_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["wakeful"]
CMD ["serve", "--host", "0.0.0.0"]
