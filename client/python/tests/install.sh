#!/bin/sh
# Installs the package as users do, outside the checkout, and each time runs a fit, the README's example and the command.
set -eu
uv=$1 python=$2
repository=$(git rev-parse --show-toplevel)
wheel=$(echo "$PWD"/dist/*.whl)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fit() {
	# No PATH: the package must need neither Go nor a server of the machine's.
	env PATH= "$1/bin/python" -c '
import gramian
with gramian.local() as client:
    fit = client.fit("y ~ x + g", {"x": [1, 2, 3, 4, 9], "y": [1, 3, 2, 5, 0], "g": ["a", "a", "a", "a", None]})
    assert abs(fit.predict({"x": [10], "g": ["a"]}).values[0] - 11) < 1e-12, fit
'
	# One thread has lists, which Arrow converts with pandas' help, while the others go on.
	env PATH= "$1/bin/python" -c '
import concurrent.futures, gramian, numpy
arrays = {"x": numpy.arange(4.0), "y": numpy.array([1.0, 3, 2, 5])}
lists = {name: list(values) for name, values in arrays.items()}
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    fits = pool.map(lambda turn: gramian.fit("y ~ x", lists if turn == 20 else arrays), range(300))
assert {round(fit.params["x"], 9) for fit in fits} == {1.1}
'
	grep -q '^google.golang.org/grpc .*: NOTICE' "$1"/lib/python*/site-packages/gramian/THIRD_PARTY_NOTICES
	sed -n '/^```python$/,/^```$/{/^```/!p;}' "$repository/README.md" |
		(cd "$repository" && env PATH= "$scratch/$1/bin/python" -) | grep 'Multiple R-squared' >/dev/null
	env PATH= "$1/bin/gramian" version >/dev/null
	echo "ok: $1"
}

# The oldest dependencies that pyproject.toml allows, since the tests use the newest.
"$uv" venv --quiet --python "$python" wheel
"$uv" pip install --quiet --python wheel --resolution lowest-direct -r "$repository/client/python/pyproject.toml" "$wheel"
fit wheel

"$uv" venv --quiet --seed --python "$python" git-url
"$uv" pip install --quiet --python git-url -r "$repository/client/python/pyproject.toml" # quicker than pip
git-url/bin/pip install --quiet "git+file://$repository#subdirectory=client/python"
fit git-url
