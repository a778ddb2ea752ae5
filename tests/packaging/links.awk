# Prints the dead links of the Markdown pages that are installed, and fails if there are any.
#
#   awk -v others='plots/a.svg ...' -f links.awk PAGE...
#
# The pages are installed in one directory. others names the files that are installed beside them.

function anchor_of(heading) {
    sub(/^#+ +/, "", heading)
    heading = tolower(heading)
    gsub(/[^a-z0-9_ -]/, "", heading)
    gsub(/ /, "-", heading)
    return heading
}

BEGIN {
    split(others, names)
    for (i in names)
        exists[names[i]] = 1
}

FNR == 1 {
    page = FILENAME
    sub(/.*\//, "", page)
    exists[page] = 1
    in_code = 0
}

/^ *```/ { in_code = !in_code }
in_code { next }
/^#+ / { exists[page "#" anchor_of($0)] = 1 }

{
    gsub(/`[^`]*`/, "")
    while (match($0, /\]\([^)]+\)/)) {
        target = substr($0, RSTART + 2, RLENGTH - 3)
        $0 = substr($0, RSTART + RLENGTH)
        if (target !~ /^[a-z]+:/) {
            targets[++count] = target ~ /^#/ ? page target : target
            places[count] = FILENAME ":" FNR
        }
    }
}

END {
    for (i = 1; i <= count; i++) {
        if (!(targets[i] in exists)) {
            printf "%s: %s is not installed\n", places[i], targets[i]
            failed = 1
        }
    }
    exit failed
}
