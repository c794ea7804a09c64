FROM python:3.13-slim
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint requirements-dev.txt '.[cluster]' \
    && useradd --create-home tracechat
USER tracechat
WORKDIR /home/tracechat
ENV TRACECHAT_DATA_DIR=/home/tracechat/data
RUN mkdir data
VOLUME /home/tracechat/data
EXPOSE 8000
ENTRYPOINT ["tracechat"]
CMD ["serve", "--host", "0.0.0.0"]
