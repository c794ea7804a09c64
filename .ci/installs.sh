#!/usr/bin/env bash
# `make run` in a fresh clone, then the installed command in a folder that has the user's own tools.py.
set -euo pipefail
work=$1 checkout=$PWD uv=$PWD/.venv/bin/uv
source .ci/services.sh
trap '[ ${#started[@]} = 0 ] || kill "${started[@]}" 2>/dev/null || true' EXIT

check_site() {
  wait_for "$1/healthz"
  local page=$(curl --silent --fail --header 'Accept-Language: zh-CN' "$1/accounts/login/")
  grep -q 创建管理员 <(curl --silent --fail --header 'Accept-Language: zh-CN' "$1/setup")
  wait_for "$1$(grep -o '/static/[^"]*base.css' <<<"$page")"
}

git clone --quiet . "$work/clone"
port=$(free_port)
make --silent -C "$work/clone" .venv/requirements.txt
make --silent -C "$work/clone" run ARGS="--port $port" >/dev/null &
started+=($!)
check_site "http://127.0.0.1:$port"

"$uv" build --quiet --wheel --out-dir "$work/dist"
for source in "$work"/dist/*.whl "git+file://$checkout"; do
  home=$(mktemp -d -p "$work")
  "$uv" venv --quiet --python "$checkout/.venv/bin/python" "$home/env"
  "$uv" pip install --quiet --python "$home/env" "$source"
  mkdir "$home/folder"
  cd "$home/folder"
  export XDG_DATA_HOME=$home/data
  "$home/env/bin/tracechat" ask "北京现在几点？" | grep '✓ get_time'
  printf 'from tools import tool\n@tool\ndef mine() -> str:\n    return "my own"\n' >tools.py
  echo TRACECHAT_TOOLS=tools.py >.env
  "$home/env/bin/tracechat" ask mine | grep -q '✓ mine.*my own'
  port=$(free_port)
  "$home/env/bin/tracechat" serve --port "$port" >/dev/null &
  started+=($!)
  check_site "http://127.0.0.1:$port"
  echo "Installed and ran: $source"
done
