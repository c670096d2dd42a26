# Sourced by the scripts beside it, which set $root. Standard output is left to the program that they run.

venv=$root/.venv

say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "$*"
    exit 1
}

find_python() {
    for name in ${PYTHON:-python3 python3.13 python3.12 python3.11 python3.14 python}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            printf '%s\n' "$name"
            return
        fi
    done
    return 1
}

make_venv() {
    python=$(find_python) ||
        fail "corehours needs Python 3.11 or newer, and found none. Install one, or give its path in PYTHON."
    "$python" -P -c 'import ensurepip, venv' 2>/dev/null ||
        fail "$python lacks the venv or ensurepip module. On Debian and Ubuntu: apt-get install python3-venv"
    say "Making $venv with $("$python" --version)."
    "$python" -P -m venv --clear "$venv" >&2 || fail "Could not make $venv."
}

# A virtual environment holds its own path, so it does not survive a move or a copy.
venv_works() {
    [ -x "$venv/bin/python" ] && [ -x "$venv/bin/pip" ] &&
        { [ ! -f "$venv/checkout" ] || [ "$(cat "$venv/checkout")" = "$root" ]; }
}

# Installs the project, with the extra named if any, unless the same is already there.
prepare() {
    extra=${1:-}
    venv_works || make_venv </dev/null
    inputs=$(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)
    case $(cat "$venv/installed" 2>/dev/null) in
    "$inputs:$extra"*) return ;;
    esac

    say "Installing corehours${extra:+[$extra]} and its dependencies into $venv."
    printf '%s\n' "$root" >"$venv/checkout"
    rm -f "$venv/installed"
    # The tests import little of what they install, and compiling all of it takes longer than fetching it.
    (cd "$root" && "$venv/bin/python" -P -m pip install --quiet --disable-pip-version-check \
        ${extra:+--no-compile} --constraint constraints.txt --editable ".${extra:+[$extra]}") </dev/null >&2 ||
        fail "The installation failed, as pip explains above. To start afresh, remove $venv."
    printf '%s\n' "$inputs:$extra" >"$venv/installed"
}
