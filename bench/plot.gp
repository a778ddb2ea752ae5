# Draws a plot of the benchmark's as SVG on standard output. Usage: gnuplot -c plot.gp NAME.dat
#
# The data file begins with four comments: the title, the x axis's title, the y axis's unit, and the
# names of the panels if there are two. Then come the names of the series, and a line for each x. Two
# empty lines begin the second panel. With no x title, each series has one figure and gets a row of
# its own.
data = ARG1
line(n) = system(sprintf("sed -n '%d{s/^# *//;p}'", n) . " <'" . data . "'")
x_title = line(2)
unit = line(3)
panels = line(4)
names = line(5)
last = words(names)

# Okabe and Ito's colours, which colour-blind readers can tell apart. A peer has the same in each plot.
peers = 'holdfast PostgreSQL "Berkeley DB" flock "advisory locks" Redis "robust mutex"'
colors = "#666666 #d55e00 #0072b2 #009e73 #e69f00 #56b4e9 #cc79a7 #000000"
color(i) = word(colors, 1 + int(sum [k=1:words(peers)] (word(peers, k) eq word(names, i) ? k : 0)))

set encoding utf8
set grid linetype 1 linecolor rgb "#dddddd"

# The white ground lets a plot be read on a dark page too.
set terminal svg size 760,400 font "sans-serif,13" noenhanced background "white"

if (x_title eq "") {
    set title line(1)
    set logscale x
    set format x "%.0s %c" . unit
    set yrange [last + 0.5:1.5]
    set ytics ()
    set for [i=2:last] ytics add (word(names, i) i)
    plot for [i=2:last] data skip 5 using i:(i) with points pointtype 7 linecolor rgb color(i) notitle
} else {
    set logscale xy
    set xlabel x_title
    set format x "%.0f"
    set format y "%.0s %c" . unit
    set datafile missing "-"
    set xtics scale 1,0
    curves = 'for [i=2:last] data skip 5 index panel using 1:i:xtic(1) with linespoints pointtype 7 ' \
        . 'pointsize 0.6 linewidth 2 linecolor rgb color(i) title word(names, i)'
}

panel = 0
if (x_title ne "" && panels eq "") {
    set title line(1)
    set key outside right top Left reverse
    eval "plot " . curves
}
if (panels ne "") {
    set multiplot layout 1,2 title line(1) margins 0.1,0.98,0.27,0.84 spacing 0.11
    set key at screen 0.5,0.01 center bottom horizontal maxcolumns 4 Left reverse
    do for [panel=0:1] {
        set title word(panels, panel + 1)
        eval "plot " . curves
        unset key
    }
    unset multiplot
}
