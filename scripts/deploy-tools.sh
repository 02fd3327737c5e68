# Sourced by scripts/check after setup.sh. Installs what the tests of deploy/ and of the pages need into the checkout.
# A tool that cannot be installed is no failure: its tests skip, and say so.

# link_unpacked PROGRAM FOLDER, for a program that came in the package of another.
link_unpacked() {
  if ! command -v "$1" >/dev/null && [ -x "$tools/$2/$1" ]; then
    ln -sf "$tools/$2/$1" "$tools/bin/$1"
  fi
}

# Debian's build reads its templates from /usr/share, and has no option for that. In the unpacked copy the path
# is replaced by a relative one of the same length, so that nothing need be installed outside the checkout.
relocate_alertmanager() {
  local program="$tools/debian/usr/bin/prometheus-alertmanager" launcher="$tools/bin/prometheus-alertmanager"
  if [ -f "$launcher" ] && ! grep -q '^cd ' "$launcher"; then
    LC_ALL=C sed -i 's|/\(usr/share/prometheus/alertmanager\)|\1/|g' "$program"
    printf '#!/bin/sh\ncd "%s" && exec "%s" "$@"\n' "$tools/debian" "$program" >"$launcher"
  fi
}

# Debian's launcher starts the browser from /usr/lib, so this one takes its place. The libraries and fonts that the
# machine lacked were unpacked beside it.
relocate_chromium() {
  local root="$tools/debian" launcher="$tools/bin/chromium" libraries
  libraries="lib/$(uname -m)-linux-gnu"
  if [ -f "$launcher" ]; then
    printf '<fontconfig><include ignore_missing="yes">/etc/fonts/fonts.conf</include><dir>%s</dir></fontconfig>\n' \
      "$root/usr/share/fonts" >"$root/fonts.conf"
    printf '#!/bin/sh\nFONTCONFIG_FILE="%s" LD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "$root/fonts.conf" \
      "$root/usr/$libraries:$root/usr/$libraries/pulseaudio:$root/$libraries" "$root/usr/lib/chromium/chromium" >"$launcher"
  fi
}

# install_from_npm NAME FOLDER_WITH_PACKAGE_JSON
install_from_npm() {
  local folder="$tools/$1"
  cmp -s "$2/package.json" "$folder/installed.json" && return
  echo "Installing $1 into .tools" >&2
  mkdir -p "$folder" && cp "$2/package.json" "$folder" &&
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
link_unpacked promtool debian/usr/bin
try_program prometheus-alertmanager prometheus-alertmanager -
relocate_alertmanager
try_program chromium chromium -
relocate_chromium
try_program helm - kubernetes-helm
try_program etcd - etcd
try_program kube-apiserver - kubernetes-server
try_program kubectl - kubernetes-client
try_program docker-compose - docker-compose
link_unpacked kube-controller-manager kubernetes-server/bin
# The types of the Grafana release in the compose file, a compiler to hold the dashboards to them, and its transformations.
install_from_npm grafana-schema tests/deploy/grafana || true
install_from_npm axe tests/daemon/web/axe || true
