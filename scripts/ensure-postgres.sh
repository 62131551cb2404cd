#!/bin/sh
# Usage: ensure-postgres.sh PYTHON. Installs a PostgreSQL server unless Tidings can find one.
set -eu

if "$1" -c 'from tidings.dev.binaries import find_server; exit(not find_server())'; then
    exit 0
elif command -v apt-get >/dev/null; then
    echo "This machine has no PostgreSQL server of version 15 or later. Installing it with apt."
    sh "$(dirname "$0")/apt-install.sh" postgresql
elif command -v brew >/dev/null; then
    echo "This machine has no PostgreSQL server of version 15 or later. Installing it with Homebrew."
    brew install postgresql@17
else
    echo "Install a PostgreSQL server of version 15 or later, and put its initdb on PATH." >&2
    exit 1
fi
