# Writes fixef.json: fixest's effects for listeffects_test.go. Needs fixest.
#
#   Rscript fixef.R > fixef.json
library(fixest)
set.seed(28)
n <- 90
rows <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 1000, 1004), 1), w = round(runif(n, 0.2, 3), 1), g = sample(c("p", "q"), n, TRUE),
  firm = sprintf("f%d", sample(6, n, TRUE)), year = as.character(sample(2001:2004, n, TRUE)), shift = sample(c("a", "b", "c"), n, TRUE)
)
# No row connects the plants of the first three firms with those of the others.
rows$plant <- paste0(ifelse(rows$firm < "f4", "m", "n"), sample(3, n, TRUE))
rows$y <- round(with(rows, 5 + x + z / 20 + as.integer(factor(firm)) + sin(as.integer(year)) + rnorm(n)), 2)
rows$count <- rpois(n, exp(1 + rows$x / 3 + as.integer(factor(rows$firm)) / 5))
rows$yes <- rbinom(n, 1, plogis(rows$x))
rows$u <- round(rows$x + rnorm(n), 2)

# fixest takes its references from the first rows, so these start with the first levels.
answer <- function(formula, family = "", weighted = FALSE, by = c("year", "shift")) {
  data <- rows[do.call(order, rows[by]), ]
  weights <- if (weighted) data$w
  fit <- if (family == "") feols(as.formula(formula), data, weights = weights, fixef.tol = 1e-11)
    else feglm(as.formula(formula), data, family, weights = weights, fixef.tol = 1e-11, glm.tol = 1e-12)
  list(formula = formula, family = family, weighted = weighted, effects = unname(lapply(fixef(fit), as.list)))
}
cases <- list(
  answer("y ~ x + z | firm"), answer("y ~ x * z + g | firm", weighted = TRUE), answer("y ~ 1 | firm"), answer("y ~ x | firm^g"),
  answer("y ~ x + z | firm + year", weighted = TRUE), answer("y ~ x | firm + plant", by = "plant"), answer("y ~ x | firm + year + shift"),
  answer("y ~ z | firm + year | x ~ u"), answer("count ~ x + z | firm", "poisson"), answer("count ~ x + offset(log(w)) | firm + year", "poisson"),
  answer("yes ~ x | firm + year", "binomial")
)
json <- function(x) {
  if (!is.null(names(x))) paste0("{", paste0('"', names(x), '":', sapply(x, json), collapse = ","), "}")
  else if (is.list(x) || length(x) > 1) paste0("[", paste(sapply(unname(x), json), collapse = ","), "]")
  else if (is.character(x)) paste0('"', x, '"')
  else tolower(format(x, digits = 11))
}
cat('{"rows": ', json(rows), ',\n"cases": [\n', paste(sapply(cases, json), collapse = ",\n"), "\n]}\n", sep = "")
