#!/usr/bin/env bash
# Sets up .venv on first use, then opens the app. `./run.sh test` runs the tests instead.
set -euo pipefail
cd "$(dirname "$0")"

# The release in .python-version is the newest for which all of the libraries are built.
version=$(< .python-version)
is_right() { [[ "$("$1" -V 2> /dev/null)" = "Python $version."* ]]; }

python=
for candidate in "${PYTHON:-python3}" "python$version" .venv/bin/python; do
  if is_right "$candidate"; then
    python=$candidate
    break
  fi
done
if [ -z "$python" ]; then
  echo "EgoTwin needs Python $version, and found $("${PYTHON:-python3}" -V 2> /dev/null || echo none)." \
    "Install it, or name it: PYTHON=/path/to/python ./run.sh" >&2
  exit 1
fi

extra="[capture]" packages=(libegl1 libgl1 libgl1-mesa-dri)
if [ "${1:-}" = test ]; then
  extra="[dev]"
  command -v chromium > /dev/null || packages+=(chromium)
  command -v firefox > /dev/null || command -v firefox-esr > /dev/null || packages+=(firefox-esr)
  command -v npm > /dev/null || packages+=(npm)
  packages+=(blender python3-numpy nginx-light openssl)
fi

# Debian and Ubuntu ship Python without the part of venv that installs pip.
if [ ! -e .venv/bin/pip ] && ! "$python" -c 'import ensurepip' 2> /dev/null; then
  packages+=("python$version-venv")
fi

# Linux needs OpenGL from the system; macOS has it.
if command -v apt-get > /dev/null && ! dpkg -s "${packages[@]}" > /dev/null 2>&1; then
  echo "Installing ${packages[*]} with apt."
  root=""; [ "$(id -u)" = 0 ] || root=sudo
  $root apt-get update -qq
  $root apt-get install -y -qq --no-install-recommends "${packages[@]}" > /dev/null
fi

stamp=".venv/installed-$(cat .python-version requirements.txt pyproject.toml | cksum | cut -d' ' -f1)"
if [ ! -e "$stamp$extra" ]; then
  echo "Installing EgoTwin into .venv."
  is_right .venv/bin/python || "$python" -m venv --clear .venv
  [ -e .venv/bin/pip ] || "$python" -m venv .venv
  .venv/bin/pip install -q --upgrade pip
  .venv/bin/pip install -q --no-compile -e ".$extra"
  touch "${stamp}[capture]" "$stamp$extra"
fi

if [ "${1:-}" = test ]; then
  [ -e tests/node_modules ] || npm install --prefix tests --silent --no-package-lock --no-audit --no-fund
  # Two processes of one thread each get more out of two cores than one process of two.
  OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 exec .venv/bin/pytest -n 2 --dist loadgroup --no-loadscope-reorder "${@:2}"
fi
exec .venv/bin/python app.py "$@"
