# Reads .ci/layers, and then lines of "git grep -n" that are includes. Prints those that it forbids.

function layer_of(path) {
    while (sub("/[^/]*$", "", path))
        if (path in is_layer)
            return path
    return ""
}

function is_named(layer, name) {
    return name == layer || (sub("\\*$", "", name) && index(layer "/", name) == 1)
}

function allow(folder, name,    layer, other, is_found) {
    for (layer in is_layer) {
        if (!is_named(layer, name))
            continue
        is_found = 1
        for (other in is_layer)
            if ((layer, other) in may_use)
                may_use[folder, other]
    }
    if (!is_found)
        print FILENAME ":" FNR ": " name " has no line further up"
}

NR == FNR {
    if (NF == 0 || $1 ~ /^#/)
        next
    for (i = 2; i <= NF; i++)
        allow($1, $i)
    is_layer[$1]
    may_use[$1, $1]
    next
}

{
    split($0, place, ":")
    split($0, quoted, "\"")
    header = quoted[2]
    beside = place[1]
    sub("[^/]*$", header, beside)
    if (header !~ "/" && (getline ignored <beside) > 0)
        header = beside
    close(beside)
    user = layer_of(place[1])
    if (user != "" && (header ~ /\.\./ || !((user, layer_of(header)) in may_use)))
        print
}
