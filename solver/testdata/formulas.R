# Writes formulas.json: R's answers for formulas_test.go. Needs jsonlite and fixest.
#
#   Rscript formulas.R > formulas.json
library(splines)
i <- fixest::i
center <- function(x) x - mean(x)
field <- function(code) function(t, tz = "UTC") as.numeric(format(t, code, tz = tz))
year <- field("%Y"); month <- field("%m"); weekday <- field("%u"); hour <- field("%H")
Sys.setenv(TZ = "UTC")
set.seed(15)
n <- 60
rows <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 0.1, 10), 3), k = sample(-7:9, n, TRUE), era = sample(c(8, 9, 10, 11), n, TRUE),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("a", "b"), n, TRUE), flag = runif(n) < 0.5, other = runif(n) < 0.4, always = TRUE,
  t = as.POSIXct("2023-01-01") + round(runif(n, 0, 6e7))
)
rows$gappy <- ifelse(runif(n) < 0.3, NA, round(rnorm(n), 2))
rows$y <- round(with(rows, 5 + x + z * flag + (g == "b") + rnorm(n)), 2)

formulas <- c(
  "y ~ flag + other + x", "y ~ 0 + flag", "y ~ 0 + x + flag + g", "y ~ 0 + g + flag", "y ~ x:flag", "y ~ x * flag", "y ~ flag / poly(z, 2, raw=TRUE)",
  "y ~ flag * other", "y ~ g + g:flag", "y ~ flag:other", "y ~ x:I(flag)", "y ~ x:as.numeric(flag)", "y ~ I(flag * x) + factor(other)",
  "y ~ z * always", "y ~ z:always", "flag ~ x", "y > 8 ~ x",
  "y ~ I(z > 5) + x:I(g == 'b' | z <= 1)", "y ~ (g != h) + (g < 'b') + I(!flag & other) + I(flag == FALSE):x",
  "y ~ I(g %in% c('a', 'c')) + I(k %in% c(-1, 2, 3)) + I(x >= z/10)", "y ~ g + x %in% g", "y ~ (x + z + k)**2",
  "y ~ ifelse(x > 0, log(x), 0) + ifelse(flag, z, k)", "y ~ ifelse(z > 5, 'high', g)", "y ~ x:ifelse(flag, z > 5, TRUE)",
  "y ~ ifelse(flag, gappy, 0)", "y ~ I(gappy > 0 | flag)", "y ~ I(gappy > 0 & flag)", "y ~ factor(gappy > 0)",
  "y ~ pmin(x, 0) + pmax(z, k, 3) + floor(x) + ceiling(z) + asinh(k)", "y ~ round(k/2) + round(z, 2) + round(x, 1) + round(k * 5, -1)",
  "y ~ I(k %% 3) + I(k %% -4) + I(k %/% 3) + I(z %/% 0.2) + I(-k %% 5 * x)",
  "y ~ cut(z, c(0, 2.5, 5, Inf)) * x", "y ~ cut(k, c(-7, 0, 3, 9), include.lowest=TRUE)", "y ~ 0 + cut(k, c(-Inf, 0, 3, 10), right=FALSE)",
  "y ~ relevel(cut(z, c(0, 3, 6, 10), labels=c('low', 'mid', 'high')), ref='mid')",
  "y ~ factor(k %% 3) + factor(g, levels=c('c', 'a', 'b'))", "y ~ factor(ifelse(flag, g, h))", "y ~ relevel(factor(era), ref='10')",
  "y ~ x + offset(z)", "y ~ 0 + g + offset(log(z)) + offset(gappy)",
  "y ~ scale(z) * g", "scale(y) ~ center(x) + I(center(x)^2) + scale(gappy, center=FALSE)", "y ~ ns(as.numeric(scale(z)), df=3)",
  "y ~ year(t) + month(t) + factor(weekday(t)) + hour(t) + hour(t, tz='America/New_York')", "y ~ x * I(t >= '2024-02-10')",
  "y ~ month(t) + scale(as.numeric(t))",
  "y ~ x + i(era, ref=10)", "y ~ i(era, x, ref=9)", "y ~ i(era, flag, ref=c(8, 10))", "y ~ i(g, z)"
)

answer <- function(formula) {
  fit <- lm(as.formula(formula), rows)
  if (grepl("scale(gappy", formula, fixed = TRUE)) {
    # A whole variable takes its constants from the rows in the fit, and one inside a function from all of them.
    rows$squared <- center(rows$x)^2
    fit <- lm(as.formula(sub("I(center(x)^2)", "squared", formula, fixed = TRUE)), rows[!is.na(rows$gappy), ])
  }
  kept <- !is.na(coef(fit))
  used <- as.integer(rownames(model.frame(fit))) - 1
  lapply(list(
    formula = jsonlite::unbox(formula), aliased = which(!kept) - 1, estimate = coef(fit)[kept], sigma = jsonlite::unbox(sigma(fit)),
    rows = jsonlite::unbox(length(used)), first = head(used, 4), fitted = head(as.numeric(fitted(fit)), 4)
  ), unname)
}
cases <- suppressWarnings(lapply(formulas, answer))
rows$t <- format(rows$t, "%Y-%m-%dT%H:%M:%SZ")
json <- function(x) jsonlite::toJSON(x, digits = I(12), dataframe = "columns", na = "null")
cat('{"rows": ', json(rows), ',\n"cases": [\n', paste(sapply(cases, json), collapse = ",\n"), "\n]}\n", sep = "")
