# What the steps that run Redis's clients and libraries share. They set $tools to a folder, and source this.

# pip_install PACKAGE...: installs into the virtual environment $tools.
pip_install() {
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
    "$tools/bin/pip" install -q --disable-pip-version-check "$@"
}

# npm_install PACKAGE...: installs into $tools, where node then finds them.
npm_install() {
    command -v npm >/dev/null || apt_install nodejs npm
    npm install --prefix "$tools" --silent --no-audit --no-fund --no-package-lock --no-save --ignore-scripts "$@"
    export NODE_PATH=$tools/node_modules
}

# Starts a durable server on $PORT, with its files in $dir. When the step ends, all its background jobs are
# stopped and $dir is removed.
start_resp_server() {
    dir=$(mktemp -d)
    "$ZEDLINE_BIN" serve --resp 127.0.0.1:0 --sbe off --dir "$dir/data" 2>"$dir/log" &
    local server=$!
    trap 'kill $(jobs -p); wait; rm -rf "$dir"' EXIT
    until PORT=$(grep -soP 'is listening.* resp=127.0.0.1:\K\d+' "$dir/log"); do
        kill -0 $server || { cat "$dir/log"; exit 1; }
        sleep 0.1
    done
    export PORT
}
