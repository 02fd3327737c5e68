# Sourced by the other scripts. Installs what is missing into the checkout, and nothing outside it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools="$PWD/.tools"
export PATH="$PWD/.venv/bin:$tools/bin:$PATH"
# uv compiles nothing, and without bytecode each command takes three times as long to start.
unset PYTHONDONTWRITEBYTECODE

# Installs the locked dependencies into .venv. Arguments go to `uv sync`.
install_python_packages() {
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "quaycast needs Python 3.11 or later.")'
  if [ ! -x "$tools/uv/bin/uv" ]; then
    python3 -m venv "$tools/uv"
    "$tools/uv/bin/python" -m pip install --quiet --disable-pip-version-check uv
  fi
  "$tools/uv/bin/uv" sync --quiet --frozen --inexact --python "$tools/uv/bin/python" "$@"
}

# install_program PROGRAM DEBIAN_PACKAGE CONDA_FORGE_PACKAGE, where either package may be "-".
install_program() {
  command -v "$1" >/dev/null && return
  mkdir -p "$tools/bin"
  if [ "$2" != - ] && command -v apt-get >/dev/null; then
    echo "Installing $1 into .tools" >&2
    unpack_debian_package "$2"
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
      "$tools/debian/usr/lib/$(uname -m)-linux-gnu" "$tools/debian/usr/bin/$1" >"$tools/bin/$1"
    chmod +x "$tools/bin/$1"
  elif [ "$3" != - ]; then
    install_from_conda_forge "$1" "$3"
  else
    echo "Could not install $1: put it on PATH." >&2
    return 1
  fi
}

# install_from_conda_forge PROGRAM PACKAGE[=VERSION]
install_from_conda_forge() {
  local prefix="$tools/${2%%=*}"
  if ! command -v micromamba >/dev/null; then
    echo "Could not install $2: put $1 or micromamba on PATH." >&2
    return 1
  fi
  echo "Installing $1 into .tools" >&2
  mkdir -p "$tools/bin"
  micromamba create --quiet --yes --root-prefix "$tools/mamba" --prefix "$prefix" --channel conda-forge "$2" &&
    ln -sf "$prefix/bin/$1" "$tools/bin/$1" && hash -r
}

# The package and whatever it needs that the machine lacks, with a package index of its own so that no root is needed.
unpack_debian_package() {
  local apt=(apt-get -qq -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::State::Lists=$tools/apt/lists" -o "Dir::Cache=$tools/apt")
  if [ ! -d "$tools/apt/lists" ]; then
    mkdir -p "$tools/apt/lists/partial" "$tools/apt/archives/partial"
    "${apt[@]}" update
  fi
  "${apt[@]}" install --yes --download-only --reinstall --no-install-recommends "$1" >/dev/null
  for package in "$tools"/apt/archives/*.deb; do
    dpkg-deb -x "$package" "$tools/debian"
    rm "$package"
  done
}

# Kafka 4 needs Java 17 or later, and a test that runs a source file needs its compiler.
install_jdk() {
  local version
  version=$(java --list-modules 2>/dev/null | sed -n 's/^jdk\.compiler@\([0-9]*\).*/\1/p') || true
  [ "${version:-0}" -ge 17 ] && return
  install_from_conda_forge java openjdk=21
  # Like a system's own Java, it should trust what the system trusts, such as a company's proxy.
  local authorities=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
  local store="$tools/openjdk/lib/jvm/lib/security/cacerts"
  if [ -f "$authorities" ]; then
    rm "$store"
    "$tools/openjdk/bin/openssl" pkcs12 -export -nokeys -jdktrust anyExtendedKeyUsage -certpbe NONE -nomac \
      -passout pass: -in "$authorities" -out "$store"
  fi
}

# Apache Kafka's jars, into .tools/kafka.
install_kafka() {
  local pom=tests/support/java/pom.xml folder="$tools/kafka"
  install_jdk
  cmp -s "$pom" "$folder/installed.xml" && return
  install_program mvn - maven
  echo "Installing Apache Kafka into .tools" >&2
  rm -rf "$folder/jars"
  mvn --quiet --batch-mode --file "$pom" -Dmaven.repo.local="$folder/repository" \
    dependency:copy-dependencies -DoutputDirectory="$folder/jars" >&2
  cp "$pom" "$folder/installed.xml"
}

# What a worker needs.
install_services() {
  install_program redis-server redis-server redis-server
  install_kafka
}
