FROM python:3.13-slim
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint requirements-dev.txt '.[cluster]' \
    && useradd --create-home tracechat
USER tracechat
WORKDIR /home/tracechat
EXPOSE 8000
ENTRYPOINT ["tracechat"]
CMD ["serve", "--host", "0.0.0.0"]
