#!/bin/sh
# Puts the tables of a finished run into the manual, and draws its plots there. A table of which the
# run measured nothing stays as it is. Usage: publish.sh RESULTS DOCS
set -eu

results=$1 docs=$2
page=$docs/performance.md
tables=

for table in results scale tasks python cluster; do
    [ -s "$results/$table.md" ] || continue
    tables="$tables $table"
    if [ "$(grep -c "^<!-- $table \(begin\|end\)" "$page")" != 2 ]; then
        echo "$page must have one line \"<!-- $table begin\" and one \"<!-- $table end\"." >&2
        exit 1
    fi
done
if [ -z "$tables" ]; then
    echo "There are no results in $results: run \"make bench\" first." >&2
    exit 1
fi

script=$(realpath "$(dirname "$0")/plot.gp")
mkdir -p "$docs/plots"
for data in "$results"/plots/*.dat; do
    [ -f "$data" ] || continue
    name=$(basename "$data" .dat)
    (cd "$results/plots" && gnuplot -c "$script" "$name.dat" >"$name.svg")
    cp "$results/plots/$name.svg" "$docs/plots/"
done

for table in $tables; do
    sed -e "/^<!-- $table begin/r $results/$table.md" \
        -e "/^<!-- $table begin/,/^<!-- $table end/{/^<!-- $table /!d;}" "$page" >"$page.new"
    # The last two columns of the cluster's table compare it with targets, which are not for users.
    [ "$table" != cluster ] || sed -i \
        '/^<!-- cluster begin/,/^<!-- cluster end/s/[^|]*|[^|]*|$//' "$page.new"
    mv "$page.new" "$page"
done
