"""Numbers as text, a row a line.

`reader` drives the rest: `lines` drops comments, `dialect` splits, `table` finds the rectangle of numbers,
and `numbers` converts its cells, in any `spelling`.

Neither numpy.loadtxt nor csv.Sniffer would do. The first holds the whole array and must be told the
separator, the headers and the decimal mark. The second guesses those without saying when it is in doubt,
and a wrong guess here is a wrong verdict.
"""
