#!/bin/sh
# Usage: make-venv.sh PYTHON FOLDER
set -eu

if ! "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Tidings needs Python 3.11 or later. Name one: make demo PYTHON=python3.12" >&2
    exit 1
fi
if ! "$1" -c 'import ensurepip' 2>/dev/null && command -v apt-get >/dev/null; then
    echo "This Python cannot make virtual environments. Installing python3-venv with apt."
    sh "$(dirname "$0")/apt-install.sh" python3-venv
fi
echo "Making the virtual environment $2"
"$1" -m venv "$2"
