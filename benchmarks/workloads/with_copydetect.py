"""with_copydetect.py FOLDER K: each pair of FOLDER's files, as JSON. starter.py is boilerplate."""

import json
import sys
from itertools import combinations
from pathlib import Path

from copydetect import CodeFingerprint, compare_files

folder, k = Path(sys.argv[1]), int(sys.argv[2])
boilerplate = list(CodeFingerprint(str(folder / "starter.py"), k, 1).hashes)
files = sorted(folder.glob("class/*.py"))
prints = {file.stem: CodeFingerprint(str(file), k, 1, boilerplate) for file in files}
pairs = [(a, b, *compare_files(prints[a], prints[b])[1]) for a, b in combinations(prints, 2)]
(folder / "pairs.json").write_text(json.dumps(pairs))
