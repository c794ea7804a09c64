# Installs and starts what .ci/run tests against, all on loopback and under $work.
started=()

free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

wait_for() { curl --silent --fail --output /dev/null --retry 60 --retry-delay 1 --retry-all-errors "$1"; }

install_programs() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    chromium curl fonts-noto-cjk gettext make nginx-light openssl pgbouncer postgresql redis-server >/dev/null
  command -v npm >/dev/null || apt-get install -y -qq npm >/dev/null
}

as_postgres() { (cd / && runuser -u postgres -- "$(ls -d /usr/lib/postgresql/*/bin | tail -1)/$1" "${@:2}"); }

start_postgresql() {
  local port=$(free_port)
  install -d -o postgres "$work/postgresql"
  as_postgres initdb --auth trust --encoding UTF8 --locale C.UTF-8 "$work/postgresql" >/dev/null
  as_postgres pg_ctl start --silent --pgdata "$work/postgresql" --log "$work/postgresql/log" \
    --options "-p $port -k $work/postgresql -c fsync=off -c max_connections=300"
  as_postgres createdb --host 127.0.0.1 --port "$port" chaos
  postgresql=postgres://postgres@127.0.0.1:$port
}

start_redis() {
  local port=$(free_port)
  redis-server --bind 127.0.0.1 --port "$port" --save "" >/dev/null &
  started+=($!)
  redis=redis://127.0.0.1:$port
}

install_mcp_servers() {
  export TEST_MCP_SERVERS=$work/mcp
  .venv/bin/uv venv --quiet --python .venv/bin/python "$work/mcp"
  .venv/bin/uv pip install --quiet --python "$work/mcp" mcp-server-time
  .venv/bin/uv venv --quiet --python .venv/bin/python "$work/mcp/old"
  .venv/bin/uv pip install --quiet --python "$work/mcp/old" mcp==1.6.0 'pydantic<2.12' 'pydantic-settings<2.11'
  npm install --silent --prefix "$work/mcp" @modelcontextprotocol/server-{filesystem,everything}
}

start_model() {
  local port=$(free_port)
  micromamba create --yes --quiet --prefix "$work/llama" --channel conda-forge 'llama.cpp=*=cpu*'
  .venv/bin/uv venv --quiet --python .venv/bin/python "$work/convert"
  # Held to our lock: httpcore2 2.19.0 overflows on a very long HF_HUB_ETAG_TIMEOUT.
  .venv/bin/uv pip install --quiet --python "$work/convert" --constraint requirements-dev.txt \
    gguf huggingface_hub safetensors ml_dtypes numpy
  "$work/convert/bin/python" .ci/model/make_gguf.py "$work/model.gguf"
  "$work/llama/bin/llama-server" --model "$work/model.gguf" --jinja --chat-template-file .ci/model/tools.jinja \
    --host 127.0.0.1 --port "$port" --ctx-size 4096 --temp 0 --offline >"$work/model.log" 2>&1 &
  started+=($!)
  wait_for "http://127.0.0.1:$port/health"
  export TEST_MODEL_URL=http://127.0.0.1:$port/v1
}

stop_services() {
  [ ${#started[@]} = 0 ] || kill "${started[@]}" || true
  [ ! -f "$work/postgresql/postmaster.pid" ] || as_postgres pg_ctl stop --silent --mode immediate --pgdata "$work/postgresql"
  rm -rf "$work"
}
