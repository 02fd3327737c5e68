# Sourced by scripts/check after setup.sh. Installs what tests/deploy needs into the checkout.
# A tool that cannot be installed is no failure: its tests skip, and say so. Nothing depends on `set -e` here.

install_promtool() {
  command -v promtool >/dev/null && return
  # Debian 12 has it in Prometheus's package, which is unpacked by now.
  [ -x "$tools/debian/usr/bin/promtool" ] && ln -sf "$tools/debian/usr/bin/promtool" "$tools/bin/promtool"
}

# The types of the Grafana release in the compose file, and a compiler to hold the dashboards to them.
install_grafana_schema() {
  local folder="$tools/grafana-schema"
  cmp -s tests/deploy/grafana/package.json "$folder/installed.json" && return
  echo "Installing Grafana's schema into .tools" >&2
  mkdir -p "$folder" && cp tests/deploy/grafana/package.json "$folder" &&
    npm install --prefix "$folder" --cache "$tools/npm" --silent --ignore-scripts --no-audit --no-fund &&
    cp "$folder/package.json" "$folder/installed.json"
}

# Left to `install_program`, a failed download would leave a launcher with nothing behind it.
try_program() {
  install_program "$@" || return 0
  if [ -f "$tools/bin/$1" ] && [ ! -L "$tools/bin/$1" ] && [ ! -x "$tools/debian/usr/bin/$1" ]; then
    rm "$tools/bin/$1"
  fi
}

try_program prometheus prometheus -
install_promtool || true
try_program prometheus-alertmanager prometheus-alertmanager -
try_program helm - kubernetes-helm
try_program etcd - etcd
try_program kube-apiserver - kubernetes-server
try_program kubectl - kubernetes-client
try_program docker-compose - docker-compose
if [ -n "${SLOW:-}" ]; then
  try_program kube-controller-manager - kubernetes-server
fi
install_grafana_schema || true
