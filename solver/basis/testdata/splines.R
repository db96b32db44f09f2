# Writes R's spline columns. In this directory: Rscript splines.R
# It needs R 4.4 or later, which moves knots that tie with a boundary inwards.
# Each line has a call, then its matrix by columns.
library(splines)
x <- c(-3, 0, 0, 0, 0.7, 2, 3.1, 5, 8.25, 10, 14)
calls <- c("bs(x)", "ns(x)", "bs(x, 5)", "ns(x, df=4)", "bs(x, df=7, intercept=TRUE)", "ns(x, df=3, intercept=TRUE)",
  "bs(x, knots=c(5, 2))", "ns(x, knots=5)", "bs(x, df=4, degree=1)", "ns(log(x + 4), df=3)")
for (f in c("bs", "ns"))
  for (arguments in c("", "knots=4,", "knots=c(2, 2, 5),", "knots=c(1, 2, 3, 5, 7, 9),", "knots=c(0, 3),", "df=5,", "knots=c(2, 5), intercept=TRUE,"))
    calls <- c(calls, sprintf("%s(x, %s Boundary.knots=c(0, 10))", f, arguments))
calls <- c(calls, sprintf("bs(x, knots=c(2, 5), degree=%d, Boundary.knots=c(10, -1))", c(1, 2, 5)),
  "bs(x, knots=c(3, 14))", "bs(-x - 1, df=4, Boundary.knots=c(-9, -2))",
  "ns(pmax(x, 0), df=4)", "bs(pmin(x, 3.1), df=7)", "bs(pmin(pmax(x, 0), 5), df=9, degree=2)", "bs(pmax(x, 5), df=4)")
writeLines(con = "splines.tsv", sapply(calls, function(call) {
  columns <- suppressWarnings(eval(str2lang(call)))
  paste(call, paste(sprintf("%.14g", columns), collapse = " "), sep = "\t")
}))
