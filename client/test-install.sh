#!/usr/bin/env bash
# Installs one client in a project outside the checkout, as docs/clients.md
# says to, and runs that page's example against the server in GRAMIAN_BINARY.
#
#   test-install.sh go|typescript|java
set -euo pipefail

language=${1:?name go, typescript or java}
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'exec 3>&-; wait; rm -rf "$work"' EXIT
mkdir "$work/project"
cd "$work/project"

# The server stops when descriptor 3 closes, however this script ends.
mkfifo ../stdin ../stdout
"${GRAMIAN_BINARY:?}" serve --listen 127.0.0.1:0 --store ../models.db --stop-on-stdin-close <../stdin >../stdout 2>../log &
exec 3>../stdin
read -r _ _ address <../stdout || { cat ../log >&2; exit 1; }

# Prints the page's first block of a language.
block() {
	awk -v fence='```'"$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' "$root/docs/clients.md"
}

# Runs the page's shell block that starts with a program's name.
install_with() {
	awk -v program="$1" '/^```/ { inside = 0 } fence && $1 == program { inside = 1 } { fence = $0 == "```sh" } inside' "$root/docs/clients.md" |
		sed "s|/path/to/gramian|$root|" >../install.sh
	test -s ../install.sh
	bash -e ../install.sh >../install.log 2>&1 || { cat ../install.log >&2; exit 1; }
}

# Writes the example to a file, and fails unless it then calls our server.
example() {
	block "$language" | sed "s/127\.0\.0\.1:50051/$address/" >"$1"
	grep -qF "$address" "$1"
}

case $language in
go)
	example main.go
	go mod init example
	install_with go
	go run . >../output
	;;
typescript)
	example example.mts
	echo '{}' >package.json
	npm_config_prefer_offline=true npm_config_audit=false install_with npm
	"$root/client/typescript/node_modules/.bin/tsc" --strict --module nodenext --types node example.mts
	node example.mjs >../output
	;;
java)
	example Example.java
	install_with mvn
	cat >pom.xml <<-POM
		<project>
		  <modelVersion>4.0.0</modelVersion>
		  <groupId>example</groupId><artifactId>example</artifactId><version>1</version>
		  <dependencies>$(block xml)</dependencies>
		</project>
	POM
	mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath -Dmdep.outputFile=classpath
	java -Duser.language=en -cp "$(cat classpath)" Example.java >../output
	;;
*)
	echo "no such client: $language" >&2
	exit 2
	;;
esac

diff <(block text) ../output
echo "ok: the installed $language client ran its example"
