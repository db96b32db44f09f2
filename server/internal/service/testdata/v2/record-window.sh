#!/bin/sh
# Made window.tar.gz, with the gramian of commit d64468f: the export of a model whose HC errors are
# of its last two steps, and its summary. Each of its six steps has ten rows. Do not run it again.
#
#   record-window.sh PATH/TO/gramian
set -e
gramian=$1 out=$PWD/window.tar.gz
cd "$(mktemp -d)"
awk 'BEGIN { print "y,x,t"; for (i = 0; i < 60; i++) print i * i % 31 "," i * 7 % 23 "," i % 6 }' >rows.csv
"$gramian" fit 'y ~ x' rows.csv --store models.db --model window --json --time t --step 1 --window 2 --covariance hc1 >window.json
"$gramian" export window window --store models.db
tar -czf "$out" --owner=0 --group=0 window window.json
