# Writes instruments.json: Rscript instruments.R, with fixest, sandwich and jsonlite.
library(fixest)
set.seed(1)
n <- 150
d <- data.frame(x = round(rnorm(n, 10), 3), z1 = round(rnorm(n, 12), 3), z2 = round(rnorm(n), 3), w = sample(1:5, n, TRUE), day = sample(30, n, TRUE))
d$g <- sample(c("a", "b", "c"), n, TRUE)
d$firm <- sample(sprintf("f%02d", 1:12), n, TRUE)
u <- rnorm(n) + sin(d$day / 3)
d$p <- round(d$z1 - 2 + d$z2 / 2 + (d$g == "b") + u + rnorm(n), 3)
d$q <- round(d$z2 - (d$g == "c") + d$x / 3 + rnorm(n), 3)
d$y <- round(2 - d$p + d$q / 2 + d$x + 2 * u, 3)
stopifnot(length(unique(d$day)) == 30)

answer <- function(formula, covariance, weighted = FALSE) {
  vcov <- switch(covariance, classical = "iid", HC1 = "hetero", cluster = ~firm, `Newey-West` = DK(3) ~ day)
  fit <- feols(as.formula(formula), d, weights = if (weighted) ~w, vcov = vcov)
  stages <- if (grepl("~.*~", formula)) unlist(lapply(fitstat(fit, "ivwald1"), `[[`, "stat"))
  list(Formula = formula, Covariance = covariance, Weighted = weighted, Estimates = I(unname(coef(fit))),
    StdErrors = I(unname(se(fit))), PValues = I(unname(pvalue(fit))), FirstStages = I(as.numeric(stages)))
}
cases <- list()
for (covariance in c("classical", "HC1", "cluster", "Newey-West")) {
  cases <- c(cases, list(
    answer("y ~ x | p ~ z1", covariance),
    answer("y ~ x | p + q ~ z1 + z2 + g", covariance, TRUE),
    answer("y ~ x | p + p:x ~ z1 + z1:x", covariance),
    answer("y ~ x | firm | p ~ z1 + z2", covariance, TRUE),
    answer("y ~ x + g", covariance, TRUE)
  ))
}
series <- d[order(d$day), ]
fit <- lm(y ~ x + p, series)
stages <- lm(cbind(p, q) ~ x + z1 + w + day, d)
explained <- crossprod(residuals(lm(cbind(p, q) ~ x, d))) - crossprod(residuals(stages))
cragg_donald <- min(eigen(solve(crossprod(residuals(stages)) / stages$df.residual, explained))$values) / 3
jsonlite::write_json(list(
  CraggDonald = cragg_donald,
  Numbers = as.list(d[!names(d) %in% c("g", "firm")]), G = d$g, Firm = d$firm, Cases = cases, Order = order(d$day) - 1,
  NeweyWest = unname(sqrt(diag(sandwich::NeweyWest(fit, lag = 4, prewhite = FALSE, adjust = TRUE))))
), "instruments.json", auto_unbox = TRUE, digits = 13)
