# Reads gcc's assembly listings, whose line numbers say which file each instruction came from, inline
# functions included. Prints each use between two files that lies on a circle, after the name of the
# first file in its group of circles.

function unit_of(path) {
    sub(/\.[chs]$/, "", path)
    return path
}

function folder_of(unit) {
    sub("/.*", "", unit)
    return unit
}

function link(user, used, what) {
    if (user == "" || used == "" || user == used || (user, used, what) in is_listed)
        return
    is_listed[user, used, what]
    if (++use_count[user, used] <= 3)
        uses[user, used] = uses[user, used] " " what
    reaches[user, used]
    units[user]
    units[used]
}

# Two programs may each have a symbol of one name, so the user's own folder goes first.
function definer(listing, name) {
    if ((listing, name) in defined_in)
        return defined_in[listing, name]
    if ((folder_of(listing), name) in exported_by)
        return defined_in[exported_by[folder_of(listing), name], name]
    return name in last_exporter ? defined_in[last_exporter[name], name] : ""
}

FNR == 1 {
    listing = unit_of(substr(FILENAME, length(work) + 1))
    split("", files)
}

$1 == ".file" && NF == 3 {
    path = substr($3, 2, length($3) - 2)
    files[$2] = index(path, top) == 1 ? unit_of(substr(path, length(top) + 1)) : ""
}

$1 == ".globl" {
    exported_by[folder_of(listing), $2] = last_exporter[$2] = listing
}

$1 == ".type" {
    symbol = $2
    sub(/,$/, "", symbol)
    is_entry = $3 ~ /function/
    # A variable has no line number. One that is static may be a header's, so it is nobody's.
    here = listing
    if (!is_entry)
        defined_in[listing, symbol] = (folder_of(listing), symbol) in exported_by ? listing : ""
}

$1 == ".loc" {
    here = files[$2]
    if (is_entry)
        defined_in[listing, symbol] = here
    is_entry = 0
    link(defined_in[listing, symbol], here, "(inlined)")
}

$1 == ".section" && $2 ~ /^\.debug/ {
    here = ""
}

here != "" && /^\t/ && $1 !~ /^\.(string|ascii|type|size|globl|hidden|local|comm|section|loc|file)$/ {
    line = $0
    sub(/^\t[^\t ]*/, "", line)
    gsub(/[%@][A-Za-z0-9]*|[A-Za-z0-9_]*\.[A-Za-z0-9_]*/, "", line) # registers, and local names
    for (i = split(line, names, /[^A-Za-z0-9_]+/); i > 0; i--)
        if (names[i] ~ /^[A-Za-z_]/)
            mentions[listing, here, names[i]]
}

END {
    for (mention in mentions) {
        split(mention, part, SUBSEP)
        link(part[2], definer(part[1], part[3]), part[3])
    }
    for (via in units)
        for (user in units)
            if ((user, via) in reaches)
                for (used in units)
                    if ((via, used) in reaches)
                        reaches[user, used]
    for (pair in uses) {
        split(pair, part, SUBSEP)
        if (!((part[2], part[1]) in reaches))
            continue
        first = part[1]
        for (unit in units)
            if (unit < first && (unit, first) in reaches && (first, unit) in reaches)
                first = unit
        print "[" first "] " part[1] " -> " part[2] ":" uses[pair] (use_count[pair] > 3 ? " ..." : "")
    }
    if (definer("", "hf_lock") == "") {
        print "check-circles: the listings do not say which file has hf_lock" >"/dev/stderr"
        exit 2
    }
}
