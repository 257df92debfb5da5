# shellcheck shell=bash

# from_conda_forge DIR SPEC ALTERNATIVE installs a program into DIR/bin. The
# alternative says how else to supply it.
from_conda_forge() {
  if ! command -v micromamba >/dev/null; then
    echo "Cannot get $2, as micromamba is not on PATH. Install micromamba (https://mamba.readthedocs.io), or $3." >&2
    return 1
  fi
  echo "Installing $2 from conda-forge into $1"
  rm -rf "$1"
  micromamba create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge "$2"
}
