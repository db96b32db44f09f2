# Writes lm.json: R's answers for r_test.go. Needs jsonlite and sandwich.
#
#   Rscript lm.R [RANDOM_FORMULAS] > lm.json
library(splines)
set.seed(20)
n <- 36
rows <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 100, 140), 1), u = round(runif(n, 1, 9), 2),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("p", "q"), n, TRUE),
  k = sample(c(2, 9, 10), n, TRUE), firm = sprintf("f%d", sample(6, n, TRUE)), w = round(runif(n, 0.2, 3), 1)
)
rows$y <- round(with(rows, 20 + x + z / 20 + (g == "b") * u + rnorm(n) * (1 + abs(x))), 2)

variables <- c("x", "z", "poly(u, 2, raw=TRUE)", "g", "h", "factor(k)")
random <- replicate(as.integer(c(commandArgs(TRUE), 12)[1]), {
  terms <- replicate(sample(3, 1), paste(sample(variables, sample(2, 1)), collapse = sample(c(":", "*", "/"), 1)))
  paste("y ~", paste(c(terms, if (runif(1) < 0.3) "0"), collapse = " + "))
})
formulas <- c(
  "y ~ 1", "y ~ x + z + g", "y ~ 0 + z", "y ~ 0 + z + g", "y ~ 0 + g + poly(z, 2, raw=TRUE)", "y ~ g / z", "y ~ g:h",
  "y ~ z:g", "y ~ x * z * h", "y ~ 0 + z + z:g", "log(y) ~ sqrt(u) + I(x^2) + factor(k)", "y ~ x + I(2 * x) + z",
  "y ~ 0 + z + g:x + h:z", "y ~ firm * h", "y ~ ns(u, df=3) * h", "y ~ bs(z, df=5) + x", random
)

answer <- function(formula, weighted) {
  rows$used <- if (weighted) rows$w else 1
  fit <- lm(as.formula(formula), rows, weights = used)
  s <- summary(fit)
  kept <- !is.na(coef(fit))
  design <- model.matrix(fit)[, kept, drop = FALSE] * sqrt(rows$used)
  singular <- svd(sweep(design, 2, sqrt(colSums(design^2)), "/"))$d
  robust <- function(v) sqrt(diag(v))
  first <- 1:4
  predicted <- suppressWarnings(predict(fit, rows[first, ], interval = "prediction", se.fit = TRUE, weights = 1))
  table <- anova(fit)
  regular <- max(hatvalues(fit)) < 0.999
  lapply(Filter(length, list(
    formula = formula, weighted = weighted, aliased = which(!kept) - 1,
    estimate = s$coefficients[, 1], std_error = s$coefficients[, 2], p_value = s$coefficients[, 4],
    lower = confint(fit)[kept, 1],
    fit = c(s$sigma, s$r.squared, s$adj.r.squared, logLik(fit), AIC(fit), BIC(fit), max(singular) / min(singular)),
    f = s$fstatistic, anova = head(table$`Sum Sq`, -1), anova_p = head(table$`Pr(>F)`, -1),
    prediction = c(predicted$fit[, "upr"], predicted$se.fit),
    diagnostics = if (regular) c(hatvalues(fit)[first], rstudent(fit)[first], cooks.distance(fit)[first]),
    hc1 = robust(sandwich::vcovHC(fit, "HC1")),
    hc2 = if (regular) robust(sandwich::vcovHC(fit, "HC2")),
    cluster = if (!grepl("firm", formula)) robust(sandwich::vcovCL(fit, rows$firm, "HC1"))
  )), unname)
}
cases <- suppressWarnings(Map(answer, formulas, seq_along(formulas) %% 2 == 0))
json <- function(x) jsonlite::toJSON(x, digits = I(11), dataframe = "columns")
cat('{"rows": ', json(rows), ',\n"cases": [\n', paste(sapply(cases, json), collapse = ",\n"), "\n]}\n", sep = "")
