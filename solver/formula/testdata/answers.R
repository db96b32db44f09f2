# Writes R's answers for random formulas and arithmetic. In this directory:
#   Rscript answers.R [how many formulas]
count <- as.integer(c(commandArgs(TRUE), 300)[1])
set.seed(1)
pick <- function(...) sample(c(...), 1)
data <- data.frame(a = 1.5, y = 1, b = 0.25, c = 3, d = 7, e = 1, g = 1, f = 1)

model <- function(depth) {
  if (depth == 0) return(pick(rep(c("a", "b", "c", "d"), 3), "log(a)", "I(b/c)", ".", "y"))
  group <- function() paste0("(", model(depth - 1), " + ", pick("a", "b", "log(a)"), " + e)")
  switch(pick(rep("pair", 6), "left", "right", "power", "intercept", "minus"),
    pair = paste0(model(depth - 1), pick(" + ", " + ", " - ", ":", " * ", "/"), model(sample(depth, 1) - 1)),
    left = paste0(group(), pick(":", " * ", "/"), model(depth - 1)),
    right = paste0(model(depth - 1), pick(":", " * ", "/", " - "), group()),
    power = paste0(group(), "^", pick(2, 2, 3, 6)),
    intercept = paste0("(f + ", model(depth - 1), pick(" + 0", " - 0", " + 1", " - 1", " + -1"), ")"),
    minus = paste0("(-", model(0), " + g + ", model(depth - 1), ")"))
}
# formula, intercept, terms
writeLines(con = "terms.tsv", replicate(count, {
  text <- paste("y ~", model(sample(3, 1)))
  t <- terms(as.formula(text), data = data)
  paste(text, attr(t, "intercept"), paste(attr(t, "term.labels"), collapse = " "), sep = "\t")
}))

arithmetic <- function(depth) {
  if (depth == 0) return(pick("a", "b", "c", "d", "pi", "2", ".5", "1e-3", "0.00010", "100000", "1.25E2"))
  inner <- arithmetic(depth - 1)
  switch(pick("pair", "pair", "pair", "group", "sign", "call"),
    pair = paste0(inner, pick("+", "-", "*", " / ", " ^ "), arithmetic(depth - 1)),
    group = paste0("(", inner, ")"),
    sign = paste0(pick("-", "-", "+"), inner),
    call = paste0(pick("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos"), "(", inner, ")"))
}
# Any step that is not finite spoils the result.
strict <- function(e) {
  if (is.call(e) && anyNA(sapply(as.list(e)[-1], strict))) return(NaN)
  value <- suppressWarnings(as.numeric(eval(e, data)))
  if (is.finite(value)) value else NaN
}
# as typed, as deparsed, value
writeLines(con = "arithmetic.tsv", replicate(count / 2, {
  text <- paste0("I(a", pick("+", "*", "/"), arithmetic(3), ")")
  e <- str2lang(text)
  paste(text, deparse1(e), sprintf("%.17g", strict(e)), sep = "\t")
}))
