#!/bin/sh
# Made changed.tar.gz, with the gramian of commit d64468f: exports of models that would now be
# stored otherwise or refused, each followed by its summary. Do not run it again.
#
#   record-changed.sh PATH/TO/gramian PATH/TO/penguins.csv
set -e
gramian=$1 rows=$2 out=$PWD/changed.tar.gz files=
cd "$(mktemp -d)"
record() {
	name=$1 formula=$2
	shift 2
	"$gramian" fit "$formula" "$rows" --store models.db --model "$name" --json "$@" >"$name.json"
	"$gramian" export "$name" "$name" --store models.db
	files="$files $name $name.json"
}
products='flipper_length_mm + flipper_length_mm:bill_depth_mm ~ bill_length_mm + bill_length_mm:bill_depth_mm'
record effects "body_mass_g ~ bill_depth_mm | island + sex | $products"
record clusters 'body_mass_g ~ sex * year | flipper_length_mm ~ bill_length_mm' --cluster species
record powers 'body_mass_g ~ sex | poly(flipper_length_mm, 2) ~ poly(bill_length_mm, 2)' --covariance hc1
record ridge 'body_mass_g ~ bill_depth_mm' --cluster island --ridge 5
record contrast 'body_mass_g ~ bill_depth_mm' --contrast 'cm = 10 * bill_depth_mm'
tar -czf "$out" --owner=0 --group=0 $files
