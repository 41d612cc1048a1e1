#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
umask 022
cd "${AUTOGRADER:-/autograder}"

# Students' code may run as the user nobody, who must be able to read the standard library.
suitable='
import ensurepip, os, sys
os.setgid(65534), os.setuid(65534), os.listdir(os.path.dirname(os.__file__))
sys.exit(sys.version_info < (3, 15) or sys.version_info.releaselevel != "final")'

find_python() {
    local python
    for python in $(type -aP python3 python3.15); do
        "$python" -I -c "$suitable" &>/dev/null && echo "$python" && return
    done
    return 1
}

if ! find_python; then
    # Beside the system's python3, which Gradescope's own harness needs as it is.
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    if python3 -c 'import sys; sys.exit(sys.version_info < (3, 15))'; then
        apt-get install -y python3-venv
    else
        apt-get install -y software-properties-common gpg-agent
        add-apt-repository -y ppa:deadsnakes/ppa
        apt-get install -y python3.15 python3.15-venv
    fi
fi
python=$(find_python) || { echo "No released Python 3.15 or newer that every user can read." >&2; exit 1; }

"$python" -m venv python
python/bin/python -m pip install --quiet source/*.whl -r source/requirements.txt
python/bin/python -I -m grader.gradescope.run --trial
